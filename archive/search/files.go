package search

import (
	"iter"
	"slices"

	"scrollback/archive"
	"scrollback/archive/internal/index"
	"scrollback/archive/transcript"
)

// selectFiles yields each session's files, the newest session first, and then those that have none.
func selectFiles(
	a *archive.Archive, filter archive.Filter, target archive.Target,
) iter.Seq2[*archive.Session, *archive.File] {
	return func(yield func(*archive.Session, *archive.File) bool) {
		for _, s := range a.Sessions() {
			if target.Session != nil && s != target.Session || !filter.MatchPlace(s.Project, s.Files) {
				continue
			}
			files := []*archive.File{target.Agent}
			if target.Agent == nil {
				files = inReadingOrder(a, s, target.Session != nil)
			}
			for _, f := range files {
				if !yield(s, f) {
					return
				}
			}
		}
		for _, f := range a.Loose() {
			if target.Session != nil || a.SessionOf(f) != nil {
				continue
			}
			if filter.MatchPlace(a.ProjectOf(f), []*archive.File{f}) && !yield(nil, f) {
				return
			}
		}
	}
}

// inReadingOrder lists the transcript, the subagents, side files, and last the prompt history.
// Unless allShared is set, a file that sessions share is listed only for the newest of them.
func inReadingOrder(a *archive.Archive, s *archive.Session, allShared bool) []*archive.File {
	files := slices.Concat(s.Parts, s.Agents)
	if len(files) == len(s.Files) && len(s.Shared) == 0 {
		return files
	}
	var prompts []*archive.File
	for _, f := range s.Files {
		if f.Role == transcript.Prompts {
			prompts = append(prompts, f)
		} else if !f.Role.IsTranscript() || f.Role == transcript.Subagent && !slices.Contains(s.Agents, f) {
			files = append(files, f)
		}
	}
	for _, f := range s.Shared {
		if allShared || a.SessionOf(f) == s {
			files = append(files, f)
		}
	}
	return append(files, prompts...)
}

// rawBlocksOf is blocksOf for every version of a file: the best, and then the others, newest first.
func rawBlocksOf(a *archive.Archive, f *archive.File) iter.Seq[blockJob] {
	all, err := a.EveryVersion(f)
	if err != nil {
		return slices.Values([]blockJob{{version: f.Best(), err: err}})
	}
	versions := []*archive.Version{f.Best()}
	for _, v := range slices.Backward(all) {
		if v != versions[0] {
			versions = append(versions, v)
		}
	}
	return blocksOf(f, versions)
}

// blocksOf yields each distinct block of some of a file's versions, in their order.
func blocksOf(f *archive.File, versions []*archive.Version) iter.Seq[blockJob] {
	return func(yield func(blockJob) bool) {
		scannedIn := map[index.Key]*archive.Version{}
		for _, v := range versions {
			if err := v.Err(); err != nil && !yield(blockJob{version: v, err: err}) {
				return
			}
			for block := range v.Blocks() {
				if len(versions) > 1 {
					key := f.BlockKey(block)
					if other := scannedIn[key]; other != nil && other != v {
						continue
					}
					scannedIn[key] = v
				}
				if !yield(blockJob{version: v, block: block}) {
					return
				}
			}
		}
	}
}
