package setup

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// plistTemplate is a LaunchAgent's property list. It starts the program itself and not a
// shell, so that macOS shows the program's name among the login items, and grants it permissions.
const plistTemplate = xml.Header +
	`<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key>
	<string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>EnvironmentVariables</key>
	<dict>
%s	</dict>
	<key>StartCalendarInterval</key>
	<dict>
		<key>Minute</key>
		<integer>%d</integer>
	</dict>
	<key>Nice</key>
	<integer>10</integer>
</dict>
</plist>
`

// agentPath adds Homebrew's directories to launchd's own, since git and its credential helpers are often there.
const agentPath = "PATH=/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

// formatPlist returns the property list that runs job every hour.
func formatPlist(job Job) (string, error) {
	var arguments, environment strings.Builder
	words := slices.Concat([]string{job.Program}, strings.Fields(scheduledArguments),
		[]string{"--archive", job.Archive, "--claude-dir", job.ClientDir})
	for _, word := range words {
		writeElement(&arguments, "string", word)
	}
	for _, pair := range slices.Concat([]string{agentPath}, job.Env) {
		name, value, _ := strings.Cut(pair, "=")
		writeElement(&environment, "key", name)
		writeElement(&environment, "string", value)
	}
	plist := fmt.Sprintf(plistTemplate, label(job), &arguments, &environment, job.minute())
	if read, _ := parsePlist([]byte(plist)); read.ScheduledCommand() != job.ScheduledCommand() {
		return "", fmt.Errorf("a LaunchAgent cannot hold a path with a control character, or one that is not UTF-8: %q",
			job.ScheduledCommand())
	}
	return plist, nil
}

// writeElement writes a line with one element of an array or dictionary.
func writeElement(out *strings.Builder, name, text string) {
	out.WriteString("\t\t<" + name + ">")
	_ = xml.EscapeText(out, []byte(text)) // a Builder takes everything
	out.WriteString("</" + name + ">\n")
}

// A plistValue is an element of a property list. The children of a dictionary are its keys and values in turn.
type plistValue struct {
	Text     string       `xml:",chardata"`
	Children []plistValue `xml:",any"`
}

// entries yields the keys and values of a dictionary.
func (v plistValue) entries(yield func(string, plistValue) bool) {
	for pair := range slices.Chunk(v.Children, 2) {
		if len(pair) < 2 || !yield(pair[0].Text, pair[1]) {
			return
		}
	}
}

// parsePlist is the reverse of formatPlist. It reports false for a list that is not this program's.
func parsePlist(data []byte) (Job, bool) {
	var plist struct {
		Dict plistValue `xml:"dict"`
	}
	if xml.Unmarshal(data, &plist) != nil {
		return Job{}, false
	}
	var words, env []string
	for key, value := range plist.Dict.entries {
		switch key {
		case "ProgramArguments":
			for _, argument := range value.Children {
				words = append(words, argument.Text)
			}
		case "EnvironmentVariables":
			for name, value := range value.entries {
				if name != "PATH" {
					env = append(env, name+"="+value.Text)
				}
			}
		}
	}
	return parseJob(shellquote.Join(slices.Concat(env, words)...), scheduledArguments)
}
