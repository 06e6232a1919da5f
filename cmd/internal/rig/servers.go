package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// giteaPackage is the release of Gitea that the tests run, as conda-forge names it.
const giteaPackage = "gitea==1.25.5"

// linkServers puts gitea, cron and real-crontab in bin.
func linkServers(bin string) error {
	gitea, err := condaProgram(giteaPackage, "gitea")
	if err != nil {
		return fmt.Errorf("the tests need micromamba to install Gitea: %w", err)
	}
	cron, err := unpackCron()
	if err != nil {
		return fmt.Errorf("the tests need Debian's package cron, for which `apt-get update` may be due: %w", err)
	}
	return errors.Join(
		os.Symlink(gitea, filepath.Join(bin, "gitea")),
		os.Symlink(filepath.Join(cron, "usr/sbin/cron"), filepath.Join(bin, "cron")),
		os.Symlink(filepath.Join(cron, "usr/bin/crontab"), filepath.Join(bin, "real-crontab")),
	)
}

// condaProgram returns the path of a program in one of conda-forge's packages, which it keeps in the cache.
func condaProgram(pkg, name string) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "conda-"+name)
	program := filepath.Join(prefix, "bin", name)
	// This file is written last, and tells an installation that was cut short or is of another release.
	stamp := filepath.Join(prefix, pkg)
	if _, err := os.Stat(stamp); err == nil {
		return program, nil
	}
	_, err = output("micromamba", "create", "-q", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", pkg)
	if err != nil {
		return "", err
	}
	return program, os.WriteFile(stamp, nil, 0o600)
}

// unpackCron returns a directory in the cache with the files of the package cron.
// It is not installed, since that would start a daemon on this machine's own tables.
func unpackCron() (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "cron")
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	partial, err := os.MkdirTemp(cache, "partial-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(partial) }()
	const script = `cd "$1" && apt-get download -qq cron && dpkg-deb --extract cron_*.deb files`
	if _, err := output("sh", "-c", script, "sh", partial); err != nil {
		return "", err
	}
	return dir, os.Rename(filepath.Join(partial, "files"), dir)
}
