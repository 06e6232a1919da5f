package claude

// DirVariable implements clients.Relocatable.
func (Client) DirVariable() string { return dirVariable }
