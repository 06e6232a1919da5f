package main

import (
	"crypto/rand"
	"fmt"
)

// measureSecrets times a first and a second scan for secrets, and the redaction of one.
func (b *bench) measureSecrets() {
	b.current.shell("scrollback snapshot") // so that status finds nothing to read, whatever ran before
	scan := task{command: "scrollback secrets", mayExitThree: true}
	first := scan
	first.prepare = "rm -f archive/cache/secrets"
	b.compare("First `secrets`", slowRuns, first, peer{"`grep -c the`", task{command: "scrollback grep -c the", mayExitOne: true}})
	b.compare("Second `secrets`", 20, scan, peer{"`status`", task{command: "scrollback status", mayExitOne: true}})

	// Each run needs a session of its own to redact or forget. The corpus is only read, so that is put beside it.
	w := b.current
	w.addExtraSource()
	sessions := 0
	plant := func() (session string) {
		sessions++
		session = fmt.Sprintf("leak%04d", sessions)
		value := "bench-1-" + rand.Text()
		writeFile(w.path("value"), []byte(value))
		writeFile(w.path("extra/projects/-bench", session+".jsonl"),
			fmt.Appendf(nil, `{"type":"user","uuid":"u","message":{"role":"user","content":%q}}`+"\n", value))
		w.shell("sleep 0.2; scrollback snapshot; sync")
		return session
	}
	redact := func(flag string) task {
		return task{command: quote("sh", "-c", "exec scrollback redact --stdin "+flag+" <value")}
	}
	var finding []float64
	beyondFinding := func() float64 {
		plant()
		finding = append(finding, w.timer(redact("--dry-run"))())
		return w.timer(redact("--yes"))() - finding[len(finding)-1]
	}
	forget := func() float64 { return w.timer(task{command: "scrollback forget --yes " + plant()})() }
	r := row{work: "`redact`, beyond finding the copies", beside: "`forget`"}
	r.ours, r.theirs = medians(slowRuns, beyondFinding, forget)
	plant()
	r.memory = w.peakMemory(redact("--yes"))
	b.rows = append(b.rows, row{work: "`redact --dry-run`, which finds the copies", ours: median(finding)}, r)
}
