package gemini

// DirVariable implements clients.Relocatable.
func (Client) DirVariable() string { return homeVariable }
