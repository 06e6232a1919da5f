// Package examplehome gives the other packages' Examples a throw-away home
// directory, so that running them never touches the real one.
package examplehome

import (
	"log"
	"os"
	"path/filepath"
	"strings"
)

// transcript is a made-up session of Claude Code.
const transcript = `{"type":"user","uuid":"1","cwd":"/src/shop","timestamp":"2026-03-01T10:00:00Z",` +
	`"message":{"role":"user","content":"Why does the invoice export time out?"}}
{"type":"assistant","uuid":"2","parentUuid":"1","cwd":"/src/shop","timestamp":"2026-03-01T10:00:05Z",` +
	`"message":{"role":"assistant","content":[{"type":"text","text":"Each page spends the whole retry budget."}]}}
`

// New makes a home whose .claude directory holds one session, 3f9c2a1e. Until
// remove is called, the environment has nothing but that HOME and the PATH.
func New() (home string, remove func()) {
	home, err := os.MkdirTemp("", "scrollback-example")
	check(err)
	project := filepath.Join(home, ".claude", "projects", "-src-shop")
	check(os.MkdirAll(project, 0o700))
	check(os.WriteFile(filepath.Join(project, "3f9c2a1e-0000-4000-8000-000000000001.jsonl"), []byte(transcript), 0o600))

	original := os.Environ()
	setEnvironment([]string{"HOME=" + home, "PATH=" + os.Getenv("PATH")})
	return home, func() {
		setEnvironment(original)
		check(os.RemoveAll(home))
	}
}

func setEnvironment(variables []string) {
	os.Clearenv()
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		check(os.Setenv(name, value))
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
