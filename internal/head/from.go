package head

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A session that starts at a revision is first frozen like any other. Each path that differs from the
// revision then gets the revision's version as both its head and its base, so that it is no change.

// checkoutsAt returns the checkouts of a session that is to start at a revision.
func checkoutsAt(ctx context.Context, w *state.Workspace, revision string) (gitrepo.Checkouts, error) {
	checkouts := gitrepo.OwnCheckout(ctx, w.Root)
	switch {
	case len(checkouts) == 0:
		return nil, hint.New(fmt.Sprintf("--from needs a git repository, and %s is in none", text.Quote(string(w.Root))), "use --frozen to keep the files as they are now")
	case checkouts[0].Top != w.Root:
		return nil, hint.New("--from needs the whole work tree as the workspace", "leave out -w")
	case gitrepo.UsesReftable(w.GitDirs):
		return nil, hint.New("--from cannot move a HEAD that is in a reftable", "switch to "+text.Quote(revision)+" yourself, start with --frozen, and switch back")
	}
	at, err := gitrepo.ResolveRevision(ctx, w.GitDirs, revision)
	checkouts[0].Start, checkouts[0].Followed = at, at
	return checkouts, err
}

// makeAreasAtRevision is makeAreas for a session that starts at a revision.
func makeAreasAtRevision(ctx context.Context, h *Head, makeAreas func(alsoTracked []string) error) (err error) {
	w := h.Workspace
	sw, err := gitrepo.NewSwitch(ctx, w.Root, w.GitDirs, h.StartPosition(ctx), string(h.Dir.Path))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sw.Close()) }()
	if err := makeAreas(sw.Paths()); err != nil {
		return err
	}
	if err := saveAndLoad(h); err != nil {
		return err
	}
	if h.AreaOf(w.GitDirs[0]) == nil {
		return errFromNeedsOverlay()
	}
	// Records are left only if the areas have been made again, on another back end.
	if err := setRecords(h, nil, []tree.Path{"/"}); err != nil {
		return err
	}
	if err := switchFiles(ctx, h, sw); err != nil {
		return err
	}
	edits, err := sw.RepoEdits(h.View())
	if err != nil {
		return err
	}
	if n := len(sw.Unfiltered); n > 0 {
		w.Notify("wouldbe runs no git filter, so the session has %s as the repository stores them, such as %s", text.Count(n, "file"), text.Quote(sw.Unfiltered[0]))
	}
	return setHeadsAndBases(ctx, h, edits)
}

func errFromNeedsOverlay() error {
	return hint.New("--from needs overlayfs when the repository is outside the workspace", "`wouldbe doctor` says why that does not work here; or run it in the main work tree")
}

func switchFiles(ctx context.Context, h *Head, sw *gitrepo.Switch) error {
	tracked := gitrepo.NewTracked(ctx, h.Workspace.Root)
	edits, err := sw.FileEdits(h.View(), func(p tree.Path, isDir bool) bool {
		isLiveDir := isDir && !h.AreaOf(p).IsFrozen()
		isIgnored := !tracked.Has(p) && tracked.Ignores(p, isDir)
		return isLiveDir || isIgnored || h.Places.Excludes(p)
	})
	if err != nil {
		return err
	}
	// A huge file that is replaced or removed must not come back as a live one.
	if overlay := h.Areas[0].FrozenOverlay(); overlay != nil {
		edited := map[tree.Path]bool{}
		for _, e := range edits {
			edited[e.Path] = true
		}
		if err := overlay.Conceal(ctx, func(p tree.Path) bool { return edited[p] }); err != nil {
			return err
		}
		if err := h.openAreas(); err != nil {
			return err
		}
	}
	return setHeadsAndBases(ctx, h, edits)
}

// setHeadsAndBases is for a session that is still being made, so the amendments need not be stored first.
func setHeadsAndBases(ctx context.Context, h *Head, edits []tree.Edit) error {
	amendments := make([]Amendment, len(edits))
	for i, e := range edits {
		v, err := h.Blobs.Keep(e.New)
		if err != nil {
			return err
		}
		v.Entry.Ino = 0 // the version is no real file's
		amendments[i] = Amendment{Action: SetVersion, Record: base.Of(e.Path, v), Head: v}
	}
	if len(amendments) == 0 {
		return nil
	}
	if err := CheckRoomForAmendments(h, amendments); err != nil {
		return err
	}
	return h.ApplyAmendments(ctx, SortedAmendments(amendments))
}

// UserIsElsewhere reports whether the session started at a revision, and the user's HEAD is on another
// branch. The real files then have nothing to do with the session's. If the revision is no branch, the
// user must be at its commit.
func UserIsElsewhere(ctx context.Context, h *Head) (user gitrepo.Position, elsewhere bool) {
	gitDirs := h.Workspace.GitDirs
	if h.meta.From == "" || len(gitDirs) == 0 {
		return user, false
	}
	user, own := gitrepo.RealPosition(ctx, gitDirs), h.StartPosition(ctx).Head
	// The base of HEAD moves when a switch that the session made is committed, and with a refresh.
	if versions := h.Bases.Get(gitDirs[0].Join("HEAD")).Versions; len(versions) == 1 {
		if data, err := h.Blobs.Node(versions[0]).Bytes(); err == nil {
			own = strings.TrimSpace(string(data))
		}
	}
	return user, user.Head != own && user.Commit != own
}
