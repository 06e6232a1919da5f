package codex

// DirVariable implements clients.Relocatable.
func (Client) DirVariable() string { return dirVariable }
