package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"scrollback/archive/clients"
)

func init() {
	scriptCommands["calls"] = cmdCalls
	scriptCommands["folder"] = cmdFolder
}

// folder NAME DIR sets $NAME to Claude Code's folder for a project.
func cmdFolder(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], clients.Default().Folder(args[1]))
}

// calls TRANSCRIPT TIME FILE writes a Claude Code transcript in the project /src, from the lines of
// FILE, which it takes to be a minute apart from TIME on. A line is a record as JSON, or else
//
//	TOOL | INPUT | OUTPUT | DETAILS
//
// for a call and, a second later, its result. The parts are JSON, and the last two may be left out.
// An OUTPUT of "!text" is an error.
func cmdCalls(ts *testscript.TestScript, _ bool, args []string) {
	at, err := time.Parse("2006-01-02T15:04", args[1])
	ts.Check(err)
	var out strings.Builder
	record := func(at time.Time, fields string) {
		if !strings.Contains(fields, `"cwd":`) {
			fields = `"cwd":"/src",` + fields
		}
		fmt.Fprintf(&out, `{"uuid":"%s-%d","timestamp":%q,%s}`+"\n", args[1], out.Len(), at.Format(time.RFC3339), fields)
	}
	for line := range strings.Lines(os.Expand(ts.ReadFile(args[2]), ts.Getenv)) {
		line = strings.TrimSpace(line)
		id := strconv.Itoa(out.Len())
		if parts := strings.Split(line, " | "); json.Valid([]byte(line)) {
			record(at, line[1:len(line)-1])
		} else {
			record(at, fmt.Sprintf(`"type":"assistant","message":{"content":[{"type":"tool_use","id":%q,"name":%q,"input":%s}]}`,
				id, parts[0], parts[1]))
			if parts = append(parts, "null"); len(parts) > 3 {
				const result = `"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q,"is_error":%t,"content":%s}]},` +
					`"toolUseResult":%s`
				output := parts[2]
				rest, failed := strings.CutPrefix(output, `"!`)
				if failed {
					output = `"` + rest
				}
				record(at.Add(time.Second), fmt.Sprintf(result, id, failed, output, parts[3]))
			}
		}
		at = at.Add(time.Minute)
	}
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[0])), 0o700))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(out.String()), 0o600))
}
