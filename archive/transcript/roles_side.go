package transcript

// The roles of files that lie beside the transcripts.
const (
	Sidecar    Role = Prompts + 1 + iota // named after its session: a copy that the client set aside, or notes on it
	Attachment                           // pasted text, kept apart from the prompts that name it
)
