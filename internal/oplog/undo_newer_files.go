package oplog

import (
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// saveSessionsWork stores a checkpoint before the undo writes to the head. If the user has chosen the older versions, that
// has the only copy of what the session has written since, so it is kept and named.
func (u *Undoer) saveSessionsWork(ctx context.Context) error {
	h := u.Session
	if len(head.RewrittenBy(u.builder.Amendments)) == 0 {
		return nil
	} else if u.choice != plan.KeepSession {
		return h.StoreDueCheckpoint(ctx)
	}
	wayBack, err := h.StoreWayBack(ctx, fmt.Sprintf("the undo of entry %d", u.id))
	if err == nil && wayBack.Changes > 0 {
		h.Workspace.Notify("`wouldbe rewind -s %s %s` brings back what the session had before this undo", h.Name, wayBack.Name)
	}
	return err
}

// spareNewerFiles takes out the amendments that would wipe a later file of the session's at another path, and returns
// a conflict for each. That happens when a directory goes or becomes a file, and when a file has taken a directory's place.
func (u *Undoer) spareNewerFiles(pairs func() ([]base.Pair, error), changedSince func(tree.Path) (bool, error)) (conflicts []plan.Conflict, err error) {
	b, rewritten := u.builder, map[tree.Path]bool{}
	for _, p := range head.RewrittenBy(b.Amendments) {
		rewritten[p] = true
	}
	if len(rewritten) == 0 || u.choice == plan.KeepSession {
		return nil, nil
	}
	now, err := pairs()
	if err != nil {
		return nil, err
	}
	var harmless []head.Amendment
	for _, a := range b.Amendments {
		var newer tree.Path
		for _, p := range displacedBy(a, now) {
			if rewritten[p] {
				continue
			}
			// A file that is no change has been committed or refreshed since, and would become a deletion.
			if changed, err := changedSince(p); err != nil {
				return nil, err
			} else if changed || !head.FindPair(now, p).Head.IsDir() {
				newer = p
				break
			}
		}
		if newer == "" {
			harmless = append(harmless, a)
			continue
		}
		show := u.Session.Workspace.DisplayPath
		reason := "the undo would remove " + text.Quote(show(newer)) + ", which is newer, from the session"
		conflicts = append(conflicts, plan.Conflict{Path: show(a.Record.Path), Reason: reason})
	}
	b.Amendments = harmless
	return conflicts, nil
}

// displacedBy returns the other paths of sorted pairs at which the head cannot keep what it has, once an amendment is applied.
func displacedBy(a head.Amendment, pairs []base.Pair) (paths []tree.Path) {
	if a.Action != head.SetVersion {
		return nil
	}
	p, version := a.Record.Path, a.Head.Entry
	for dir := p.Dir(); version.Exists() && dir != "/"; dir = dir.Dir() {
		if above := head.FindPair(pairs, dir); above != nil && above.Head.Exists() && !above.Head.IsDir() {
			paths = append(paths, dir)
		}
	}
	first, _ := slices.BinarySearchFunc(pairs, base.Pair{Path: p}, head.ComparePairs)
	for _, below := range pairs[first:] {
		if version.IsDir() || !below.Path.In(p) {
			break
		}
		if below.Path != p && below.Head.Exists() {
			paths = append(paths, below.Path)
		}
	}
	return paths
}
