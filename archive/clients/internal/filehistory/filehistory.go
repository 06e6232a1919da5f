// Package filehistory reads the names of the backups that Claude Code and Qwen Code keep for rewinding.
package filehistory

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"strings"
)

// Backups implements evidence.BackupKeeper for the client that embeds it.
type Backups struct{}

// BackupKey implements evidence.BackupKeeper.
func (Backups) BackupKey(file string) string {
	sum := sha256.Sum256([]byte(file))
	return hex.EncodeToString(sum[:8])
}

// BackupKeyOf implements evidence.BackupKeeper. A backup is file-history/SESSION/KEY@vN.
func (Backups) BackupKeyOf(name string) string {
	if !strings.HasPrefix(name, "file-history/") {
		return ""
	}
	key, _, _ := strings.Cut(path.Base(name), "@v")
	return key
}
