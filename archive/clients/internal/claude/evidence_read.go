package claude

import (
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/internal/evidence"
)

// The limits at which releases have cut a read short without a word.
const (
	defaultReadLines = 2000
	longestReadLine  = 2000 // in UTF-16 code units
)

// readFacts returns what a Read shows: all of the file, or else only that the client looked at it.
func (c fileCall) readFacts() []evidence.Fact {
	switch {
	case str(c.details, "type") == "file_unchanged":
		return nil
	case c.details != nil:
		return []evidence.Fact{detailedRead(c.details)}
	}
	offset, _ := decode.Input(c.Call, "offset")
	limit := defaultReadLines
	if given, ok := decode.Input(c.Call, "limit"); ok {
		limit, _ = strconv.Atoi(given) // 0, if it is no number, makes the read partial
	}
	lines, ok := numberedLines(c.output)
	if !ok || len(lines) >= limit || offset != "" && offset != "0" && offset != "1" {
		return []evidence.Fact{{Kind: evidence.Glimpsed}}
	}
	fact := wholeRead(strings.Join(lines, "\n"))
	fact.Tentative = true
	return []evidence.Fact{fact}
}

// detailedRead returns the fact in the details of a read.
func detailedRead(details *fastjson.Value) evidence.Fact {
	file := details.Get("file")
	text := str(file, "content")
	total := file.GetInt("totalLines")
	// The client counts what follows the last line end as a line, even if that is nothing.
	lineEnds := strings.Count(text, "\n")
	hasAllLines := total == lineEnds+1 || total == lineEnds && (text == "" || strings.HasSuffix(text, "\n"))
	isWhole := str(details, "type") == "text" && file.Exists("content") && file.GetInt("startLine") <= 1 &&
		file.GetInt("numLines") == total && hasAllLines && !file.GetBool("truncatedByTokenCap")
	if !isWhole {
		return evidence.Fact{Kind: evidence.Glimpsed}
	}
	return wholeRead(text)
}

// wholeRead returns the fact of a read that has all of a file's lines, unless one may have been cut.
func wholeRead(text string) evidence.Fact {
	for line := range strings.SplitSeq(text, "\n") {
		if len(line) < longestReadLine {
			continue
		}
		if len(utf16.Encode([]rune(line))) == longestReadLine || strings.HasSuffix(line, "[truncated]") {
			return evidence.Fact{Kind: evidence.Glimpsed}
		}
	}
	fact := evidence.Fact{Kind: evidence.Read, Text: text, Lost: evidence.LineEnds | evidence.Encoding}
	return evidence.Decoded(fact, evidence.Glimpsed)
}

// numberedLines returns the lines of a file in the output of a Read. It reports false unless they are
// numbered from 1, and followed by nothing but the reminder that some releases add to every read.
func numberedLines(output string) (lines []string, ok bool) {
	const reminder = "\n\n<system-reminder>\nWhenever you read a file"
	if at := strings.LastIndex(output, reminder); at >= 0 && strings.Count(output[at:], "<system-reminder>") == 1 {
		output = output[:at]
	}
	for line := range strings.SplitSeq(output, "\n") {
		rest, numbered := strings.CutPrefix(strings.TrimLeft(line, " "), strconv.Itoa(len(lines)+1))
		text, separated := strings.CutPrefix(rest, "\t")
		if !separated {
			text, separated = strings.CutPrefix(rest, "→")
		}
		if !numbered || !separated {
			return nil, false
		}
		lines = append(lines, text)
	}
	return lines, true
}
