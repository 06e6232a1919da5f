// Package secrets finds the secrets in an archive, and takes values out of the clients' own files.
//
// Package mask knows what a secret looks like, and package redact how to overwrite one. Nothing that this package
// keeps on disk holds a value: a finding is known by a short hash, and its value is read again when it is needed.
package secrets

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"scrollback/internal/escapes"
	"scrollback/internal/jsonline"
	"scrollback/internal/mask"
	"scrollback/objects"
)

// A sighting is all that one block of a file has of one value. Its fields are exported for the cache.
type sighting struct {
	ID, Kind, Preview string
	Copies            int
	Line              int       // of the first copy, counted from 1 within the block
	First, Last       time.Time // of the records that hold it; zero if they have none
}

// idOf returns the id of a value. It is too short to confirm a guess at a token, though not one at a weak password.
func idOf(value string) string { return objects.Sum([]byte("scrollback secret " + value)).String()[:8] }

// previewOf returns what may be shown of a secret: its label and, of a token where plenty stays hidden, its last characters.
func previewOf(secret mask.Secret) string {
	const leastHidden, shown = 20, 3
	rest := strings.TrimPrefix(secret.Value, secret.Label)
	if len(rest) < leastHidden+shown || strings.HasSuffix(secret.Kind, "password") || secret.Kind == mask.PrivateKey {
		return secret.Label + "…"
	}
	return secret.Label + "…" + strings.ToValidUTF8(rest[len(rest)-shown:], "")
}

// eachSecret calls found with each secret in some whole lines, and with the number, from 0, and the text of its line.
// A line of JSON is unescaped first. Other lines are taken together, since a private key spans several.
func eachSecret(lines []byte, found func(secret mask.Secret, number int, line []byte)) {
	var scratch []byte
	number := 0
	plainFrom, plainNumber := 0, 0 // where the lines start that have yet to be searched together
	searchPlain := func(to int) {
		for _, secret := range mask.Secrets(lines[plainFrom:to]) {
			found(secret, plainNumber+bytes.Count(lines[plainFrom:plainFrom+secret.Start], []byte("\n")), nil)
		}
	}
	at := 0
	for line := range bytes.Lines(lines) {
		if jsonline.Resembles(line) {
			searchPlain(at)
			for _, secret := range secretsInJSON(line, &scratch) {
				found(secret, number, line)
			}
			plainFrom, plainNumber = at+len(line), number+1
		}
		at += len(line)
		number++
	}
	searchPlain(at)
}

// secretsInJSON returns the secrets in a line of JSON, other than those inside a signature or the like.
func secretsInJSON(line []byte, scratch *[]byte) []mask.Secret {
	backslashes := escapes.Scheme(escapes.Backslashes)
	decoded, changed := backslashes.Decode((*scratch)[:0], line)
	*scratch = decoded
	if !changed {
		decoded = line
	}
	secrets := mask.Secrets(decoded)
	if len(secrets) == 0 {
		return nil
	}
	all := jsonline.Strings(line)
	mapper := backslashes.Mapper(line)
	return slices.DeleteFunc(secrets, func(secret mask.Secret) bool {
		touched := jsonline.Overlapping(all, mapper.Raw(escapes.Span(secret.Span)))
		return slices.ContainsFunc(touched, func(s jsonline.String) bool { return s.Opaque(line) })
	})
}

// widen makes the span from first to last take in t, unless that is zero.
func widen(first, last *time.Time, t time.Time) {
	if t.IsZero() {
		return
	}
	if first.IsZero() || t.Before(*first) {
		*first = t
	}
	if t.After(*last) {
		*last = t
	}
}
