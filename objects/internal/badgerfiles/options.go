// Package badgerfiles holds all that depends on how Badger works inside: the
// layout of its tables, logs and MANIFEST, and the text of its errors. None of
// that is Badger's public interface, so a test fails when its version changes.
//
// The code exists because Badger, left to itself, makes some damage worse and
// reports some failures wrongly or not at all. docs/architecture.md lists the cases.
package badgerfiles

import (
	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

const (
	// LargeValue is the size from which a value goes to the value log, unless a writer lowers it.
	LargeValue = 512 << 10
	// SmallValue is the size below which a value always stays in the tables.
	SmallValue = 1 << 10
	// longestValue is the most that a value, and so a value log, may hold.
	longestValue = 64 << 20
	// memTableSize is how much Badger gathers before it writes a table.
	memTableSize = 8 << 20
	// OpenLogsSize is the length that a writer gives its two logs, until it cuts them to what they hold.
	OpenLogsSize = 2*longestValue + 2*memTableSize
)

// Options returns the options with which the database in dir is always opened.
// The rest of this package relies on them: no compression, no encryption, and checksums throughout.
func Options(dir string) badger.Options {
	o := badger.DefaultOptions(dir).WithLogger(nil)
	o.MemTableSize = memTableSize
	// More than any batch fills, so that a write never waits for a table to be written.
	o.NumMemtables = 32
	o.ValueThreshold = LargeValue
	o.ValueLogFileSize = longestValue
	o.Compression = options.None
	o.BlockCacheSize = 0
	o.MetricsEnabled = false
	o.DetectConflicts = false
	o.SyncWrites = true
	o.VerifyValueChecksum = true
	o.ChecksumVerificationMode = options.OnBlockRead
	// Badger's compaction can lose data, so it never runs: see Compact.
	o.NumCompactors = 0
	o.NumLevelZeroTablesStall = 1 << 20
	return o
}
