// Package git fetches and pushes packs, with the credentials that git itself
// would use. It keeps no clone: go-git speaks the protocol, the caller names
// every object to send, and what arrives lies in spool files.
//
// A Client dials a Session, which reaches git's server program through a pipe
// (pipe.go) or over HTTP (http.go). A Session either fetches into a Download or
// pushes an Outgoing. A repository on this machine can also be opened as a
// Repository, which reads and writes its files without git, and so gets past damage.
package git
