// Package archive keeps every version of the clients' files, and knows which
// sessions they make up. [Open] reads an archive, and [Lock] writes to one.
//
// # The model
//
// The archive stores files. It works out sessions from them.
//
//   - A [File] is everything that the archive has under one key.
//   - A key ([FileKey]) names a file wherever it lies. The client derives it from
//     the path, so a transcript keeps its key when its project moves, and copies
//     on two machines are one file.
//   - A [Place] is one spot where a file lies or lay: a machine, a client's
//     directory, and a path in that.
//   - A [Version] is one content that the file has had, at any of its places.
//   - A chunk is a piece of a version, of about half a megabyte, stored as one
//     object. The list of a version's chunks is an object too, and its id stands
//     for the version's content.
//   - A [Block] is the least part of a version that can be parsed on its own. That
//     is one chunk, unless a very long line or a one-document file spans several.
//   - A [Commit] records what one machine changed at one time: which places got
//     which content, and what was forgotten.
//   - A [Session] is a transcript with its subagents and other files. It is not
//     stored, but assembled from the files' paths and records.
//
// # Truth and caches
//
// The commits, and the objects that they name, are the truth. Each commit is kept
// twice: in the store, and in a plain file called the journal.
//
// The catalog (all files, with their places and versions) and the search index
// are caches, rebuilt when they are missing or stale. Objects are written before
// the commit that names them, and a commit before any cache that reflects it.
//
// # A version's states
//
// A commit says only that a place has some content. The rest is worked out when
// the commit is applied to the catalog (catalog_versions.go):
//
//	new ---> compared ---> summarized ---> kept
//	            |              |
//	            |              +---> Covered: a transcript whose every message and text the
//	            |                    best version has too. It is kept, but not searched.
//	            |
//	            +---> prefix: a longer version starts with the same bytes. It is
//	                  Covered, and is dropped from the catalog unless it is the newest.
//
// A version that a commit extends, as each turn does the last, is dropped at once.
// It remains in the commits, where [Archive.Revisions] and [Archive.At] find it.
// So do all but the last few that are superseded: Covered ones, and earlier versions
// of files whose text is not searched. [Archive.EveryVersion] lists those too.
//
// In any state a version may be marked damaged, if its chunk list or a chunk is.
// A snapshot then stores it again if a client still has it.
//
// The versions of a transcript that are kept each count the messages that only
// the others have, in Lacks. [File.Best] is the newest that lacks none. It is what
// every verb reads, and what a restore writes, unless it is asked for another.
//
// # Where things are
//
//	archive.go, dir.go, machine.go     opening an archive; its directory and its machine id
//	file.go, chunks.go, commit.go      the model's types and their encodings
//	journal.go, clock.go               reading and ordering the commits
//	session*.go, summary.go, title.go  assembling sessions, and what listings say of them
//	read*.go, relate.go, revisions.go  reading versions
//	writer*.go, difference.go          adding files, and choosing what to compress them against
//	catalog*.go, census.go, index.go   the caches
//	import*.go, push_queries.go        what a pull and a push need
//	forget*.go, gc.go, needs.go        removing files, and their bytes
//	verify*.go, repair*.go             checking, and repairing
package archive
