package badgerfiles

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dgraph-io/badger/v4/table"
)

// A tier is some tables whose keys do not overlap: one on level 0, or all those
// of another level. Badger looks in every tier for a key's newest version, so
// it does not matter which tiers are merged, nor on which level the result lies.
type tier struct {
	level  uint8
	tables []uint64
	size   int64
}

// tiers returns the tiers of the tables that the MANIFEST lists, smallest first.
func (files *Layout) tiers() []tier {
	var tiers []tier
	for _, id := range slices.Sorted(maps.Keys(files.Manifest.Tables)) {
		level := files.Manifest.Tables[id].Level
		i := slices.IndexFunc(tiers, func(t tier) bool { return t.level == level })
		if i < 0 || level == 0 {
			i = len(tiers)
			tiers = append(tiers, tier{level: level})
		}
		tiers[i].tables = append(tiers[i].tables, id)
		tiers[i].size += files.tableSizes[table.NewFilename(id, files.dir)]
	}
	slices.SortStableFunc(tiers, func(a, b tier) int { return cmp.Compare(a.size, b.size) })
	return tiers
}

// A merge is the tables that a compaction takes, and the level on which it puts the result.
type merge struct {
	tables []uint64
	level  uint8
}

// nextMerge takes the smallest tiers: enough to halve the tables on level 0 and
// to leave a level free, and then any that are not much larger than those together.
// So a byte is merged only a few times, however large the store grows.
func (files *Layout) nextMerge() merge {
	const ratio = 4
	var next merge
	var size int64
	takenFromZero := 0
	left := files.tiers()
	for len(left) > 0 {
		smallest := left[0]
		enough := 2*takenFromZero >= files.LevelZero && files.freeLevel(left) > 0
		if enough && smallest.size > ratio*size {
			break
		}
		next.tables = append(next.tables, smallest.tables...)
		size += smallest.size
		if smallest.level == 0 {
			takenFromZero++
		}
		left = left[1:]
	}
	next.level = files.freeLevel(left)
	return next
}

// freeLevel returns the last level on which none of tiers lies, or 0 if there is none.
func (files *Layout) freeLevel(tiers []tier) uint8 {
	level := uint8(Options(files.dir).MaxLevels - 1)
	for level > 0 && slices.ContainsFunc(tiers, func(t tier) bool { return t.level == level }) {
		level--
	}
	return level
}

// paths returns the paths of the tables with these ids.
func (files *Layout) paths(tables []uint64) []string {
	paths := make([]string, len(tables))
	for i, id := range tables {
		paths[i] = table.NewFilename(id, files.dir)
	}
	return paths
}

// CheckNextMerge is CheckBlocks for the tables that Compact would merge. It returns their size.
func (files *Layout) CheckNextMerge() (size int64, err error) {
	paths := files.paths(files.nextMerge().tables)
	for _, path := range paths {
		size += files.tableSizes[path]
	}
	return size, checkBlocks(paths)
}

// MovableBytes returns how much of the tables is at least in values that a bulk write would put in the value log.
func (files *Layout) MovableBytes() (int64, error) {
	const keyAndMore = 128 // is more than a key and Badger's own fields take
	movable := files.TableBytes
	for _, path := range files.Tables {
		err := withTable(path, func(t *table.Table) error {
			movable -= int64(t.KeyCount()) * (SmallValue + keyAndMore)
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return movable, nil
}
