package archive

// Peek lists the sessions in dir as its catalog last had them, newest first.
// It takes no lock and mends nothing, so the list may be behind, or empty.
func Peek(dir string) []*Session {
	if checkFormat(dir) != nil {
		return nil
	}
	a, err := unopened(dir)
	a.catalog = loadCatalog(dir)
	if err != nil || a.catalog == nil {
		return nil
	}
	return a.Sessions()
}
