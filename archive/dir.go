package archive

import "errors"

// Claim makes sure that dir is an archive that this release can write to, or
// may become one, before a caller keeps files of its own in log/ or locks/.
func Claim(dir string) error {
	err := checkFormat(dir)
	if errors.Is(err, ErrNoArchive) {
		return claimDir(dir)
	}
	return err
}
