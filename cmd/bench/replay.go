package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// This file measures the size of archives that grow as people's do, one snapshot after another.

// An addition is some lines that a file gained.
type addition struct {
	path  string // within the config directory
	lines []byte
}

// measureReplay writes the ranking set again by its own timestamps, with a snapshot and a backup after each active hour.
func (b *bench) measureReplay() {
	w := b.current
	byHour := additionsByHour(filepath.Join(b.unpackRanking(), ".claude"))
	source := w.path("replay-source")
	w.shell("restic -r replay-restic init -q")
	var size int64
	for _, hour := range slices.SortedFunc(maps.Keys(byHour), time.Time.Compare) {
		for _, added := range byHour[hour] {
			appendFile(filepath.Join(source, added.path), added.lines)
		}
		size = w.sizeAfterSnapshot("replayed", source)
		w.shell("restic -r replay-restic backup -q " + quote(source))
	}
	work := fmt.Sprintf("The ranking set, with a snapshot after each of its %d active hours", len(byHour))
	b.addSizeRow(work, size, "restic's repository", w.allocated("replay-restic"))
}

// additionsByHour sorts the lines of the transcripts in dir by the hour in which they were written.
// A line with no time, or with an earlier one than the lines before it, goes with those.
func additionsByHour(dir string) map[time.Time][]addition {
	byHour := map[time.Time][]addition{}
	for _, abs := range must(filepath.Glob(filepath.Join(dir, "projects", "*", "*.jsonl"))) {
		pending := addition{path: must(filepath.Rel(dir, abs))}
		var hour time.Time
		for line := range bytes.Lines(must(os.ReadFile(abs))) {
			written := gjson.GetBytes(line, "timestamp").Time().UTC().Truncate(time.Hour)
			if written.After(hour) {
				if !hour.IsZero() {
					byHour[hour] = append(byHour[hour], pending)
					pending.lines = nil
				}
				hour = written
			}
			pending.lines = append(pending.lines, line...)
		}
		byHour[hour] = append(byHour[hour], pending)
	}
	return byHour
}

// measureRepeatedImage adds the size of a whole archive of one image that Codex has written again at each compaction.
func (b *bench) measureRepeatedImage() {
	const (
		copies, imageSize, limit = 40, 1_000_000, 3_000_000
		path                     = "sessions/2026/01/01/rollout-2026-01-01T00-00-00-0199aaaa-0000-7000-8000-000000000001.jsonl"
		format                   = `{"timestamp":"2026-01-01T00:%02d:00.000Z","type":"compacted","payload":{"message":%s,` +
			`"replacement_history":[{"type":"message","role":"user","content":` +
			`[{"type":"input_image","image_url":"data:image/png;base64,%s"}]}]}}` + "\n"
	)
	pixels := make([]byte, imageSize*3/4)
	must(rand.NewChaCha8([32]byte{}).Read(pixels))
	image := base64.StdEncoding.EncodeToString(pixels)
	for _, run := range []struct {
		work              string
		copiesPerSnapshot int
	}{
		{"An image of 1 MB, written 40 times", copies},
		{"The same, with a snapshot after each copy", 1},
	} {
		h := b.newHome(fmt.Sprint("image-", run.copiesPerSnapshot))
		for n := 1; n <= copies; n++ {
			appendFile(h.path(".codex", path), fmt.Appendf(nil, format, n, h.g.text(50*n), image))
			if n%run.copiesPerSnapshot == 0 {
				h.shell("scrollback snapshot")
			}
		}
		h.shell("scrollback show --raw 0199aaaa | cmp - " + quote(h.path(".codex", path)))
		b.addSizeRow(run.work, h.allocated("archive"), "the limit", limit)
	}
}
