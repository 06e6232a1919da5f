package main

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/tidwall/gjson"
)

func init() {
	scriptCommands["clientfixture"] = cmdClientFixture
	scriptCommands["zstdfile"] = cmdZstdFile
	scriptCommands["geminidocument"] = cmdGeminiDocument
	scriptCommands["storedatmost"] = cmdStoredAtMost
}

// clientfixture NAME DIR writes the made-up config directory of the clients'
// own tests. With -restorable, it leaves out credentials and prompt logs.
func cmdClientFixture(ts *testscript.TestScript, _ bool, args []string) {
	fixture, err := txtar.ParseFile("../../archive/clients/testdata/" + args[0] + ".txtar")
	ts.Check(err)
	for _, file := range fixture.Files {
		restorable := strings.Contains(file.Name, "/") && !bytes.Contains(file.Data, []byte("SECRET"))
		if name := filepath.Join(ts.MkAbs(args[1]), file.Name); restorable || args[len(args)-1] != "-restorable" {
			ts.Check(os.MkdirAll(filepath.Dir(name), 0o700))
			ts.Check(os.WriteFile(name, file.Data, 0o600))
		}
	}
}

// zstdfile FILE replaces it with FILE.zst.
func cmdZstdFile(ts *testscript.TestScript, _ bool, args []string) {
	encoder, err := zstd.NewWriter(nil)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".zst"), encoder.EncodeAll([]byte(ts.ReadFile(args[0])), nil), 0o600))
	ts.Check(os.Remove(ts.MkAbs(args[0])))
}

// geminidocument FILE N writes a session in Gemini's older format as it is
// after N messages. Each holds 1,000 random bytes, as 2,000 digits.
func cmdGeminiDocument(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, 1000)
	messages := make([]string, count)
	for i := range messages {
		_, _ = random.Read(noise) // never fails
		messages[i] = fmt.Sprintf("    {\n      \"id\": \"m%d\",\n      \"type\": \"user\",\n      \"content\": \"turn %[1]d %s\"\n    }", i+1, hex.EncodeToString(noise))
	}
	document := fmt.Sprintf("{\n  \"sessionId\": \"9e000009\",\n  \"lastUpdated\": \"2025-10-01T09:00:00.%03dZ\",\n  \"messages\": [\n%s\n  ]\n}", count%1000, strings.Join(messages, ",\n"))
	cmdWrite(ts, false, args[:1])
	ts.Check(appendFile(ts.MkAbs(args[0]), document))
}

// storedatmost N checks the output of snapshot --json, which must have stored something.
func cmdStoredAtMost(ts *testscript.TestScript, _ bool, args []string) {
	limit, err := strconv.ParseInt(args[0], 10, 64)
	ts.Check(err)
	if stored := gjson.Get(ts.ReadFile("stdout"), "bytes_stored").Int(); stored == 0 || stored > limit {
		ts.Fatalf("stored %d bytes, want 1 to %d", stored, limit)
	}
}
