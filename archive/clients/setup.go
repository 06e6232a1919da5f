package clients

import "scrollback/archive/clients/internal/claude"

// Default returns the client that is meant where none is named. It is the one
// whose directory the command line can give.
func Default() Client { return claude.Client{} }

// A Retainer is a Client that deletes a session some days after its last use.
type Retainer interface {
	// RetentionDays returns how many days, given the valid JSON of the client's
	// settings, or 0 if they hold a value that it rejects. It also returns the
	// name of the setting that decides, or "" if the client's default does.
	RetentionDays(settings []byte) (days int, setting string)
}

// A Relocatable is a Client whose directories environment variables can move.
type Relocatable interface {
	// DirVariables names the variables. Their values are paths, which Dir takes into account.
	DirVariables() []string
}
