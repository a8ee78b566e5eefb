package runner

import (
	"cmp"
	"context"
	"maps"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A userHead changes whenever the user's HEAD moves in a checkout. Taking one runs no program.
type userHead struct {
	position gitrepo.Position
	reftable tree.Stamp
}

func readUserHead(c gitrepo.Checkout) userHead {
	if tables, err := tree.Live().Stat(c.Common.Join("reftable/tables.list")); err == nil && tables.Exists() {
		return userHead{reftable: tables.Stamp()}
	}
	return userHead{position: gitrepo.RealPosition(context.Background(), c.GitDirs())}
}

// userHeads keeps a running session up with the user's HEAD and index in each of its checkouts. Its maps
// are keyed by git directory.
type userHeads struct {
	// followed has the user's HEAD when the session last followed it or stayed behind.
	followed map[tree.Path]userHead
	// indexes has the user's index when the session last caught up with it.
	indexes map[tree.Path]tree.Stamp
	// fetches has the user's FETCH_HEAD when the session was last given the objects that it hides.
	fetches map[tree.Path]tree.Stamp
	// shown is the user's position in the workspace's own checkout when the session was last given a ref to it.
	shown gitrepo.Position

	// mu guards the rest, because the watcher calls moved without the session's lock.
	mu        sync.Mutex
	checkouts gitrepo.Checkouts
	seen      map[tree.Path]userHead
}

func newUserHeads() *userHeads {
	return &userHeads{followed: map[tree.Path]userHead{}, indexes: map[tree.Path]tree.Stamp{}, fetches: map[tree.Path]tree.Stamp{}}
}

// moved reports whether any HEAD has moved since the last call.
func (u *userHeads) moved() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	before := u.seen
	u.seen = map[tree.Path]userHead{}
	for _, c := range u.checkouts {
		u.seen[c.GitDir] = readUserHead(c)
	}
	return !maps.Equal(before, u.seen)
}

// follow pauses the session and has it follow each HEAD and index that the user has changed.
func (u *userHeads) follow(ctx context.Context, h *head.Head) error {
	checkouts := h.Checkouts(ctx)
	u.mu.Lock()
	u.checkouts = checkouts
	u.mu.Unlock()
	for _, c := range checkouts {
		if err := u.followHead(ctx, h, c); err != nil {
			return err
		}
		if err := u.followFetch(ctx, h, c); err != nil {
			return err
		}
	}
	if err := u.show(ctx, h); err != nil {
		return err
	}
	return plan.FollowIndexes(ctx, h, u.indexes)
}

// show keeps the session's ref to the user's HEAD up to date.
func (u *userHeads) show(ctx context.Context, h *head.Head) error {
	if len(h.Workspace.GitDirs) == 0 {
		return nil
	}
	own, found := h.Checkouts(ctx).Find(h.Workspace.GitDirs[0])
	if !found {
		return nil
	}
	now := readUserHead(own).position
	if now == cmp.Or(u.shown, own.Start) || gitrepo.Busy(ctx, h.View(), h.Workspace.GitDirs) {
		return nil
	}
	u.shown = now
	return plan.ShowUsersHead(ctx, h)
}

// followFetch lets the session read what the user has fetched, which moves no HEAD.
func (u *userHeads) followFetch(ctx context.Context, h *head.Head, c gitrepo.Checkout) error {
	fetched, err := tree.Live().Stat(c.GitDir.Join("FETCH_HEAD"))
	if err != nil || !fetched.Exists() || fetched.Stamp() == u.fetches[c.GitDir] {
		return err
	}
	u.fetches[c.GitDir] = fetched.Stamp()
	return plan.ShowHiddenObjects(ctx, h, c.Common)
}

func (u *userHeads) followHead(ctx context.Context, h *head.Head, c gitrepo.Checkout) error {
	if a := h.AreaOf(c.GitDir); a == nil || a.IsFrozen() {
		return nil
	}
	last, known := u.followed[c.GitDir]
	if !known {
		last = userHead{position: c.Followed}
	}
	now := readUserHead(c)
	if now == last || gitrepo.Busy(ctx, h.View(), c.GitDirs()) {
		return nil
	}
	if err := h.Pause(ctx); err != nil {
		return err
	}
	done, err := plan.FollowHead(ctx, h, c)
	if done {
		u.followed[c.GitDir] = now
	}
	return err
}
