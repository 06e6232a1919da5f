//go:build e2e

package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"scrollback/cmd/internal/rig"
)

// TestCompletionInRealShells presses Tab, and has the shell write down the line that it made.
func TestCompletionInRealShells(t *testing.T) {
	const bourne = `scrollback() { if [[ $1 == __complete ]]; then command scrollback "$@"; else printf '%s|' "$@" >>~/typed; fi; }`
	shells := map[string]struct {
		args      []string
		rc, setUp string
	}{
		"bash": {[]string{"--noprofile", "-i"}, ".bashrc", `eval "$(scrollback completion bash)"; ` + bourne},
		"zsh":  {[]string{"-d", "-i"}, ".zshrc", `autoload compinit; compinit -u; eval "$(scrollback completion zsh)"; ` + bourne},
		"fish": {[]string{"-i"}, ".config/fish/config.fish", `scrollback completion fish | source; function scrollback; printf '%s|' $argv >>~/typed; end`},
	}
	for name, shell := range shells {
		t.Run(name, func(t *testing.T) {
			h := rig.NewHome(t)
			h.WriteFile(".claude/projects/-src/abcdef12-0000-4000-8000-000000000001.jsonl",
				`{"type":"user","uuid":"u1","cwd":"/src","message":{"role":"user","content":"fix: $(this) 'one'"}}`+"\n")
			h.WriteFile(shell.rc, shell.setUp+"\nprintf '' >~/typed\n")
			h.WriteFile(".local/share/fish/generated_completions/none", "") // or fish reads every manual page
			h.Run("scrollback", "snapshot")
			check(t, os.WriteFile(filepath.Join(h.Work, "two words.go"), nil, 0o600))

			cmd := exec.Command(name, shell.args...)
			h.Env = append(h.Env, "TERM=vt100", "fish_features=no-query-term")
			cmd.Dir, cmd.Env = h.Work, h.Env
			terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
			check(t, err)
			defer func() { _, _, _ = cmd.Process.Kill(), cmd.Wait(), terminal.Close() }()
			go func() { _, _ = io.Copy(io.Discard, terminal) }()
			h.Await("the shell to start", func() bool { return exists(h.Path("typed")) })
			for keys, want := range map[string]string{
				"resu\t":                      "resume|",
				"show \t":                     "show|abcdef12|",
				"restore --dry\tabcdef12-\t":  "restore|--dry-run|abcdef12-0000-4000-8000-000000000001|",
				"grep --in=thi\t":             "grep|--in=thinking|",
				"grep --session=\t":           "grep|--session=abcdef12|",
				"blame tw\t":                  "blame|two words.go|",
				"clone --passphrase-file=t\t": "clone|--passphrase-file=two words.go|",
			} {
				h.WriteFile("typed", "")
				_, err := terminal.WriteString("scrollback " + keys + " END\r")
				check(t, err)
				h.Await("the line "+keys, func() bool { return strings.HasSuffix(contents(t, h.Path("typed")), "END|") })
				if got := contents(t, h.Path("typed")); got != want+"END|" {
					t.Errorf("%q made %q, want %q", keys, got, want)
				}
			}
		})
	}
}
