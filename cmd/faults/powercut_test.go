//go:build faults && linux

package faults

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

var (
	leastCuts = flag.Int("cuts", 1, "repeat the power-cut scenarios, with new data, until this many cuts have been tested")
	mustMount = flag.Bool("must-mount", false, "fail, rather than skip the power cuts, if no image can be mounted")
)

var powerCutScenarios = []scenario{
	firstSnapshot, laterSnapshot, compactingSnapshot, restore, forget, pull, pullRemoval, push, pushRemoval,
	redact, pullRedaction,
}

// A diskMode says when things reach the disk during a run.
type diskMode struct {
	name        string
	eagerNames  bool // the journal is committed after each rename, truncate and unlink, ahead of the files' data
	ignoreSyncs bool // every sync reports success and does nothing
}

var (
	lazyDisk  = diskMode{name: "only-what-is-synced"}
	eagerDisk = diskMode{name: "names-before-data", eagerNames: true}
	lyingDisk = diskMode{name: "syncs-ignored", eagerNames: true, ignoreSyncs: true}
)

func TestPowerCutsLoseNothing(t *testing.T) {
	needMounts(t)
	var total atomic.Int64
	for round := uint64(0); total.Load() < int64(*leastCuts) && !t.Failed(); round++ {
		before := total.Load()
		t.Run(fmt.Sprint("round-", round), func(t *testing.T) {
			for _, s := range powerCutScenarios {
				t.Run(s.name, func(t *testing.T) {
					t.Parallel()
					total.Add(testPowerCuts(t, s, round))
				})
			}
		})
		if total.Load() == before {
			t.Fatal("a whole round made no cut")
		}
	}
	t.Logf("%d power cuts in all", total.Load())
}

// testPowerCuts tests every cut of one scenario, and returns how many there were.
func testPowerCuts(t *testing.T, s scenario, round uint64) (tested int64) {
	rig := newPowerRig(t, s, round)
	for _, mode := range []diskMode{lazyDisk, eagerDisk} {
		cuts := rig.runAndCut(mode)
		for i, c := range cuts {
			if err := rig.check(c, (i+int(round))%2 == 0); err != nil {
				t.Errorf("%s, cut %d of %d, %s: %v", mode.name, i+1, len(cuts), c.moment, err)
			}
		}
		t.Logf("%s, %s: %d cuts", s.name, mode.name, len(cuts))
		tested += int64(len(cuts))
	}
	return tested
}

// TestPowerCutsExposeMissingSyncs shows that the test above can fail, in each of its scenarios.
func TestPowerCutsExposeMissingSyncs(t *testing.T) {
	needMounts(t)
	for _, s := range powerCutScenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			rig := newPowerRig(t, s, 0)
			for _, c := range slices.Backward(rig.runAndCut(lyingDisk)) {
				if err := rig.check(c, true); err != nil {
					t.Logf("as it should, the cut %s fails: %.200v", c.moment, err)
					return
				}
			}
			t.Error("every cut passed, although nothing was synced")
		})
	}
}

// needMounts skips the test, or fails it, if this machine cannot mount an image.
func needMounts(t *testing.T) {
	image := filepath.Join(scratchDir(t), "probe.img")
	must(t, formatImage(image))
	mounted, err := mountImage(image, t.TempDir())
	switch {
	case err == nil:
		must(t, mounted.unmount())
	case *mustMount:
		t.Fatalf("cannot mount an ext4 image: %v", err)
	default:
		t.Skipf("POWER CUTS WERE NOT TESTED, because an ext4 image cannot be mounted here: %v", err)
	}
}

// A powerRig is a scenario whose world lies on a disk image.
type powerRig struct {
	t      *testing.T
	images string // the directory that holds them
	start  string // the image with the world as it is before the run
	dir    string // where every image is mounted, since an archive records its paths
	here   machine
	job    job
}

func newPowerRig(t *testing.T, s scenario, round uint64) *powerRig {
	images := scratchDir(t)
	rig := &powerRig{t: t, images: images, start: filepath.Join(images, "start.img"), dir: scratchDir(t)}
	must(t, formatImage(rig.start))
	rig.withDisk(rig.start, func(*disk) {
		w := newWorld(t, rig.dir, round)
		rig.here = w.here
		rig.job = s.prepare(w)
	})
	return rig
}

// withDisk calls use while an image is mounted.
func (r *powerRig) withDisk(image string, use func(*disk)) {
	mounted, err := mountImage(image, r.dir)
	if errors.Is(err, unix.EUCLEAN) {
		// The kernel fails to replay some fast commits. A machine that boots would check its disk.
		r.t.Logf("%v, so e2fsck replays its journal", err)
		must(r.t, checkImage(image))
		mounted, err = mountImage(image, r.dir)
	}
	must(r.t, err)
	defer func() { must(r.t, mounted.unmount()) }()
	use(mounted)
}

// A cut is what a power cut at one moment leaves.
type cut struct {
	image        string
	moment       string
	acknowledged bool // the program had reported success
}

// runAndCut runs the job once, and returns a cut for each state through which the disk went.
func (r *powerRig) runAndCut(mode diskMode) []cut {
	image := filepath.Join(r.images, mode.name+".img")
	must(r.t, copySparse(r.start, image))
	c := cutter{mode: mode}
	r.withDisk(image, func(mounted *disk) {
		c.disk = mounted
		result, err := trace(r.here.command(r.t.Context(), programPath(), r.job.args...), r.dir, c.judge)
		must(r.t, errors.Join(err, c.err))
		if result.status != 0 {
			r.t.Fatalf("with no cut, the run ended with %v", result)
		}
		must(r.t, c.cut("after the program reported success", true))
	})
	return c.cuts
}

// check starts a machine again after a cut, and returns what is wrong with it.
func (r *powerRig) check(c cut, readFirst bool) (wrong error) {
	r.withDisk(c.image, func(*disk) { wrong = r.job.checkAftermath(r.here, c.acknowledged, readFirst) })
	must(r.t, os.Remove(c.image))
	return wrong
}

// A cutter follows one run, and copies the disk while the program is paused.
type cutter struct {
	mode diskMode
	disk *disk

	cuts    []cut
	written string    // the disk's count of sectors at the last cut
	last    operation // the last sync, rename, truncate or unlink, until its effect has been looked at
	err     error
}

// judge is called before each operation, which is also just after the one before.
func (c *cutter) judge(op operation) verdict {
	if c.err == nil && c.last != (operation{}) {
		c.err = c.cutIfChanged()
		c.last = operation{}
	}
	if slices.Contains([]string{"sync", "rename", "link", "truncate", "unlink"}, op.kind) {
		c.last = op
	}
	return verdict{skip: c.mode.ignoreSyncs && op.kind == "sync"}
}

// cutIfChanged makes a cut, unless it would be the same as the last one.
func (c *cutter) cutIfChanged() error {
	if c.mode.eagerNames && c.last.kind != "sync" {
		if err := c.disk.commitJournal(); err != nil {
			return err
		}
	}
	written, _, err := c.disk.activity()
	if err != nil || written == c.written {
		return err
	}
	return c.cut(fmt.Sprintf("after %s %s", c.last.kind, c.last.path[len(c.disk.dir):]), false)
}

func (c *cutter) cut(moment string, acknowledged bool) error {
	image := fmt.Sprintf("%s.cut-%d", c.disk.image, len(c.cuts))
	written, err := c.disk.copyTo(image)
	c.written = written
	c.cuts = append(c.cuts, cut{image: image, moment: moment, acknowledged: acknowledged})
	return err
}
