package main

import (
	"fmt"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/when"
)

type timeFlags struct {
	Since string `placeholder:"TIME" help:"Only from this date, time or age on: 2026-03-31, 3d, 2w, yesterday."`
	Until string `placeholder:"TIME" help:"Only up to this date, time or age."`
}

func (t timeFlags) filter() (filter archive.Filter, err error) {
	if t.Since != "" {
		if filter.Since, _, err = when.Parse(t.Since, time.Now()); err != nil {
			return filter, fmt.Errorf("--since: %w", err)
		}
	}
	if t.Until != "" {
		if _, filter.Until, err = when.Parse(t.Until, time.Now()); err != nil {
			return filter, fmt.Errorf("--until: %w", err)
		}
	}
	return filter, nil
}

type filterFlags struct {
	timeFlags
	Client string `placeholder:"NAME" help:"Only this client's sessions, such as claude."`
	Host   string `placeholder:"NAME" help:"Only sessions that this machine has archived."`
}

func (f filterFlags) filter() (archive.Filter, error) {
	filter, err := f.timeFlags.filter()
	filter.Client, filter.Host = strings.ToLower(f.Client), f.Host
	if filter.Client != "" && clients.Named(filter.Client) == nil {
		var names []string
		for _, client := range clients.All() {
			names = append(names, client.Name())
		}
		return filter, fmt.Errorf("--client: %q is not one of %s", f.Client, strings.Join(names, ", "))
	}
	return filter, err
}
