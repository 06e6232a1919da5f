package badgerfiles

import (
	"os/exec"
	"strings"
	"testing"
)

// checkedVersions are the releases against whose source this package was written.
const checkedVersions = `github.com/dgraph-io/badger/v4 v4.9.6
github.com/dgraph-io/ristretto/v2 v2.2.0`

const upgradeChecklist = `This package relies on Badger's private layouts and behaviour. Read the new source and check that:

  manifest.go  a MANIFEST is still an 8-byte header and then records of length, CRC-32C and
               ManifestChangeSet, and a table whose record fails to sync is still deleted (manifest.go, levels.go)
  scan.go      table blocks and log entries are laid out as described (table/builder.go, memtable.go, structs.go)
  compact.go   tables on the last level that do not overlap are still valid, and unlisted ones are
               still deleted on open; if errors in creating a table are no longer lost, Badger's own
               compaction could replace ours (levels.go)
  layout.go    the files' names and extensions are the same, and empty logs still fail an open (db.go, value.go)
  watch.go     the message for a failed flush is the same, and flushMemtable still defers Done (db.go)
  classify.go  errors still carry the text of their errno (y/error.go)
  options.go   no new option writes in the background, and msync still does its job (ristretto's z/file.go)

Then run "make soak", which injects faults and cuts the power, and update checkedVersions.
An older release of scrollback must still be able to open what the new Badger writes.`

func TestBadgerIsTheVersionThatWasChecked(t *testing.T) {
	listed, err := exec.Command("go", "list", "-m", "github.com/dgraph-io/badger/v4", "github.com/dgraph-io/ristretto/v2").Output()
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.TrimSpace(string(listed)); got != checkedVersions {
		t.Fatalf("the build uses\n%s\nbut what was checked is\n%s\n\n%s", got, checkedVersions, upgradeChecklist)
	}
}
