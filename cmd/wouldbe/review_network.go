package main

import (
	"context"
	"errors"

	"github.com/wouldbe-cli/wouldbe/tui"
)

func (r *reviewSession) Activity(context.Context) (tui.Activity, error) { return tui.Activity{}, nil }

func (r *reviewSession) Asking(context.Context) ([]string, error) { return nil, nil }

func (r *reviewSession) Answer(context.Context, string, bool) error { return errors.ErrUnsupported }
