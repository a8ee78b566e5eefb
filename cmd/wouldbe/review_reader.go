package main

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
	"github.com/wouldbe-cli/wouldbe/tui"
)

// reviewReader lists a review's changes for the screen. It reads contents from the review that it listed last.
type reviewReader struct {
	review func(context.Context) (*session.Review, error)
	last   atomic.Pointer[session.Review]
}

func (r *reviewReader) List(ctx context.Context) (tui.Listing, error) {
	review, err := r.review(ctx)
	if err != nil {
		return tui.Listing{}, err
	}
	r.last.Store(review)
	version := func(n tree.Node) tui.Version {
		return tui.Version{Kind: n.Kind, Perm: n.Perm, Size: n.Size, Target: n.Target}
	}
	changes := make([]tui.Change, len(review.Changes))
	for i, c := range review.Ranked() {
		changes[i] = tui.Change{
			Path: c.Path, OldPath: c.OldPath, Status: tui.Status(statusLetter(c.Status)[0]), Section: sectionStyles[c.Section].onScreen,
			Before: version(c.Before()), After: version(c.After()), Conflict: c.Conflict, Flags: c.Flags, Fold: c.Fold,
			MovedFrom: c.MovedFrom, MovedTo: c.MovedTo, Fingerprint: c.Fingerprint(), Summary: c.Summary(), HasCommits: c.HasCommits(),
			Destination: c.Destination(), Rebase: c.Rebase() == session.RebaseOn, Outside: c.Outside, Edited: c.Edited, Generated: c.Generated,
		}
	}
	return tui.Listing{
		Name: review.Session, Command: text.Command(review.Command), Running: review.Running, Changes: changes,
		Pushes: pushesForScreen(review.Pushes),
	}, nil
}

// findChange returns the change at a path, or nil.
func findChange(r *session.Review, path string) *session.Change {
	if i, ok := slices.BinarySearchFunc(r.Changes, path, func(c *session.Change, path string) int { return strings.Compare(c.Path, path) }); ok {
		return r.Changes[i]
	}
	return nil
}

// current returns the change that the screen has shown, unless a later listing has another version of it.
func (r *reviewReader) current(shown tui.Change) (*session.Change, error) {
	c := findChange(r.last.Load(), shown.Path)
	if c == nil || c.Fingerprint() != shown.Fingerprint {
		return nil, session.ErrStale
	}
	return c, nil
}

func (r *reviewReader) Content(_ context.Context, shown tui.Change) (tui.Content, error) {
	c, err := r.current(shown)
	if err != nil {
		return tui.Content{}, err
	}
	before, after, err := c.Sides(false)
	if err != nil || !diff.IsText(before.Data) || !diff.IsText(after.Data) {
		return tui.Content{Binary: true}, err
	}
	var content tui.Content
	if c.Before().Kind == tree.File {
		content.Before = before.Data
	}
	if c.After().Kind == tree.File {
		content.After = after.Data
	}
	content.Base, content.Mergeable = c.Base()
	return content, nil
}

func sessionPicks(picks []tui.Pick) []session.Pick {
	list := make([]session.Pick, len(picks))
	for i, p := range picks {
		list[i] = session.Pick{Path: p.Path, Fingerprint: p.Fingerprint, Part: (*session.Part)(p.Part)}
	}
	return list
}
