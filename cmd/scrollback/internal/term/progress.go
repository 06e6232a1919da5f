package term

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
)

// A Progress draws a bar on standard error, if that is a terminal and the work
// takes long enough to notice. It is not safe for concurrent use.
type Progress struct {
	label    string
	bytes    bool
	nextDraw time.Time // when the bar may next be drawn; zero for never
	bar      *progressbar.ProgressBar
}

// NewProgress returns a bar that counts bytes, or else items.
func NewProgress(label string, bytes bool) *Progress {
	p := &Progress{label: label, bytes: bytes}
	if IsTerminal(os.Stderr) {
		p.nextDraw = time.Now().Add(250 * time.Millisecond)
	}
	return p
}

// Update moves the bar.
func (p *Progress) Update(done, total int64) {
	if p.nextDraw.IsZero() || total <= 0 || time.Now().Before(p.nextDraw) {
		return
	}
	p.nextDraw = time.Now().Add(100 * time.Millisecond)
	if p.bar == nil || p.bar.GetMax64() != total || p.bar.IsFinished() {
		p.Clear()
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetDescription(p.label),
			progressbar.OptionShowBytes(p.bytes),
			progressbar.OptionShowCount(),
			progressbar.OptionSetWidth(16),
			progressbar.OptionClearOnFinish(),
		)
	}
	_ = p.bar.Set64(done) // a bar that cannot be drawn is not missed
}

// Clear takes the bar off the screen.
func (p *Progress) Clear() {
	if p.bar != nil {
		_ = p.bar.Clear() // nor is one that cannot be cleared worth an error
		p.bar = nil
	}
}
