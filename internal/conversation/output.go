package conversation

import (
	"path"
	"strings"

	"scrollback/archive"
	"scrollback/archive/transcript"
)

// pieceSize is about how much of an output WholeOutput passes on at a time.
const pieceSize = 256 << 10

// WholeOutput passes a step's output to use, in pieces of whole lines. If the client kept only the
// start of it in the transcript, it reads the whole from the side file.
func (c *Conversation) WholeOutput(step *Step, use func(text string)) error {
	if step.Output == nil {
		return nil
	}
	spill := c.spillOf(step.Output.Result)
	if spill == nil {
		inPieces(step.Output.Text, use)
		return nil
	}
	var piece strings.Builder
	err := spill.Records(Span{}, func(r *Record) error {
		for _, e := range r.Events {
			piece.WriteString(e.Text)
		}
		if piece.Len() > pieceSize {
			use(piece.String())
			piece.Reset()
		}
		return nil
	})
	c.Damage |= spill.Damage
	if piece.Len() > 0 {
		use(piece.String())
	}
	return err
}

// spillOf opens the side file that holds a result's whole output, or returns nil.
func (c *Conversation) spillOf(result *transcript.Result) *Conversation {
	if result.Spill == "" {
		return nil
	}
	return c.findFile(func(f *archive.File) bool {
		return f.Role == transcript.Spill && path.Base(f.Key) == result.Spill
	})
}

// inPieces passes text to use, cut at the first line end after each pieceSize bytes.
func inPieces(text string, use func(text string)) {
	for text != "" {
		end := len(text)
		if lineEnd := strings.IndexByte(text[min(end, pieceSize):], '\n'); lineEnd >= 0 {
			end = pieceSize + lineEnd + 1
		}
		use(text[:end])
		text = text[end:]
	}
}
