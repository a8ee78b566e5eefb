package main

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/tui"
)

func (r *reviewSession) Activity(context.Context) (tui.Activity, error) {
	activity, err := r.s.Activity()
	shown := tui.Activity{Programs: activity.Programs, Files: activity.Files}
	for _, h := range activity.Hosts {
		shown.Hosts = append(shown.Hosts, tui.Host(h))
	}
	return shown, err
}

func (r *reviewSession) Asking(context.Context) ([]string, error) { return r.s.Asking() }

func (r *reviewSession) Answer(ctx context.Context, host string, allow bool) error {
	if allow {
		return r.s.Allow(ctx, host)
	}
	return r.s.Deny(ctx, host)
}
