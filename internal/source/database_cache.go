package source

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"

	"scrollback/archive/clients"
	"scrollback/internal/durable"
	"scrollback/objects"
)

// Listing a database reads a little of every row. So its listing is kept from one run to the next, in a cache file
// that has ids and stamps, and nothing of a conversation.

// listingHeader starts the file. Its number must rise when the layout changes, or a client's names or tables do.
const listingHeader = "scrollback database listing 1\n"

// LoadListings takes the listings of a client's databases in configDir from the cache of the archive in archiveDir.
// They are used only if the databases have not changed. It does nothing for a client that keeps files.
func LoadListings(client clients.Client, configDir, archiveDir string) {
	eachCachedDatabase(client, configDir, archiveDir, func(f *databaseFile, cacheFile string) {
		if f.current() != nil {
			return
		}
		if body, ok := durable.ReadCache(cacheFile, listingHeader); ok {
			f.saved = decodeListing(body)
			f.listed = f.saved
		}
	})
}

// SaveListings puts in the cache the listings that have been made since. The caller holds the archive's writer lock.
func SaveListings(client clients.Client, configDir, archiveDir string) {
	eachCachedDatabase(client, configDir, archiveDir, func(f *databaseFile, cacheFile string) {
		if f.listed == nil || f.listed == f.saved || f.listed.at == (databaseStamp{}) {
			return
		}
		// Without the cache, the next run is only slower.
		if os.MkdirAll(filepath.Dir(cacheFile), 0o700) == nil &&
			durable.WriteCache(cacheFile, listingHeader, encodeListing(f.listed)) == nil {
			f.saved = f.listed
		}
	})
}

// eachCachedDatabase calls visit with each of a client's databases, locked, and the path of its cache file.
func eachCachedDatabase(client clients.Client, configDir, archiveDir string, visit func(*databaseFile, string)) {
	store, ok := Open(client, configDir).(databaseStore)
	if !ok {
		return
	}
	names, _ := store.rows.Databases(configDir) // List reports the error
	for _, name := range names {
		f := store.file(name)
		id := objects.Sum([]byte(client.Name() + ":" + f.path)).Short()
		f.mu.Lock()
		visit(f, filepath.Join(archiveDir, "cache", "database-"+id))
		f.mu.Unlock()
	}
}

// A listingHead starts the body of a cache file. The sessions' stamps follow it, then
// their names, and then the listing's unread. Each name ends in a NUL.
type listingHead struct {
	At       databaseStamp
	Sessions uint32
}

func encodeListing(l *databaseListing) []byte {
	stamps := make([]Stamp, len(l.sessions))
	var names strings.Builder
	for i, session := range l.sessions {
		stamps[i] = session.stamp
		names.WriteString(session.name + "\x00")
	}
	// Neither can fail, since both types have a fixed size.
	body, _ := binary.Append(nil, binary.LittleEndian, listingHead{l.at, uint32(len(stamps))})
	body, _ = binary.Append(body, binary.LittleEndian, stamps)
	return append(body, names.String()+l.unread...)
}

// decodeListing is the reverse of encodeListing. It returns nil if body is not a listing.
func decodeListing(body []byte) *databaseListing {
	var head listingHead
	n, err := binary.Decode(body, binary.LittleEndian, &head)
	if err != nil || int64(head.Sessions) > int64(len(body)) {
		return nil
	}
	stamps := make([]Stamp, head.Sessions)
	m, err := binary.Decode(body[n:], binary.LittleEndian, stamps)
	texts := strings.SplitN(string(body[n+m:]), "\x00", len(stamps)+1)
	if err != nil || len(texts) != len(stamps)+1 {
		return nil
	}
	l := &databaseListing{at: head.At, sessions: make([]stampedSession, len(stamps)), unread: texts[len(stamps)]}
	for i, stamp := range stamps {
		l.sessions[i] = stampedSession{texts[i], stamp}
	}
	return l
}
