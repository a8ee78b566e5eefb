package head

import (
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/frozen"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// wantsFrozen reports whether the options or the configuration ask for a frozen session.
func wantsFrozen(w *state.Workspace, opts CreateOptions) (bool, error) {
	asked := opts.Frozen || opts.From != ""
	if asked && opts.Live {
		return false, hint.New("a session cannot be both frozen and live", "ask for only one")
	} else if asked || opts.Live {
		return asked, nil
	}
	return w.Settings.Frozen || policy.ProjectIsFrozen(string(w.Home), string(w.Root)), nil
}

// Implementation returns the back end that opens and removes the area.
func (a AreaMeta) Implementation() (snapshot.Backend, error) {
	if a.Frozen {
		return frozen.Backend{}, nil
	}
	return snapshot.For(a.Backend)
}

// repositoryArea returns the area that freezes a repository which lies outside the workspace, as that of a
// linked worktree does. It is false if the session needs none, or the machine has no overlays.
func repositoryArea(h *Head) (AreaMeta, bool) {
	w := h.Workspace
	if !h.meta.Frozen || len(w.GitDirs) == 0 {
		return AreaMeta{}, false
	}
	common := w.GitDirs[len(w.GitDirs)-1]
	if common.In(w.Root) || h.meta.Isolation != WithOverlays {
		return AreaMeta{}, false
	}
	dir := h.areaDir(w.StateDir.LayerDirFor(common), snapshot.Overlay)
	return AreaMeta{Backend: snapshot.Overlay, Root: common, Dir: dir, Frozen: true}, true
}

// createFrozen fills the directory of one of a new session's frozen overlays. They all share opts.
func createFrozen(ctx context.Context, h *Head, a AreaMeta, opts frozen.Options) error {
	opts.Shelf = h.Workspace.Dir.Key()
	if a.Root != h.Workspace.Root {
		opts.Shelf += "-git"
	}
	return frozen.Backend{Options: opts}.Create(ctx, h.Place(a), h.Workspace.Progress("freezing the workspace"))
}

// freezeOptions says how to freeze the workspace. The paths in alsoTracked are frozen even if git ignores them.
func freezeOptions(ctx context.Context, h *Head, alsoTracked []string) frozen.Options {
	w := h.Workspace
	worktree := Worktree(w)
	caches := slices.DeleteFunc(NewPlaces(w, &h.meta).caches, func(dir tree.Path) bool { return !dir.Below(w.Root) })
	return frozen.Options{
		Boot: bootID(), Worktree: worktree, GitDirs: w.GitDirs, Tracked: gitrepo.NewTracked(ctx, worktree, alsoTracked...),
		LeaveLive: func(p tree.Path) bool { return p == w.Root || disk.InAny(p, caches) },
		Copies:    map[string]gitrepo.CopiedFile{},
	}
}

// Worktree returns the top of the work tree that holds the workspace, or the workspace if none does.
func Worktree(w *state.Workspace) tree.Path {
	if top, _, inRepo := gitrepo.Discover(string(w.Root)); inRepo {
		return top
	}
	return w.Root
}

// withLiveParts adds, after all the others, an area for the live paths of each frozen overlay that has any.
func withLiveParts(areas []Area) []Area {
	for i, a := range areas {
		if overlay := a.FrozenOverlay(); overlay != nil && overlay.HasLivePaths() {
			areas[i].livePart = len(areas)
			areas = append(areas, Area{Area: overlay.LivePart(), AreaMeta: a.AreaMeta})
		}
	}
	return areas
}

// FrozenOverlay returns nil unless the area is the frozen part of an overlay.
func (a *Area) FrozenOverlay() *frozen.Area {
	overlay, _ := a.Area.(*frozen.Area)
	return overlay
}

// MakeLive lets the real files show at more paths of a frozen overlay. Pointers to areas are invalid afterwards.
func MakeLive(ctx context.Context, h *Head, overlay *frozen.Area, paths []tree.Path) error {
	if err := overlay.MakeLive(ctx, paths); err != nil {
		return err
	}
	return h.openAreas()
}

// KeepsOwnBase reports whether undoing the session's change of p leads back to its base. Elsewhere it leads
// on to the real file, which in a frozen session may belong to another branch.
func KeepsOwnBase(h *Head, p tree.Path) bool {
	a := h.AreaOf(p)
	return h.meta.Frozen && a != nil && a.IsFrozen()
}

// NoteSwitch tells the user, once in a session's life, that switching branch has reached the session. A
// notice would garble the screen of a running agent, so then it waits for SayDueNotice.
func NoteSwitch(h *Head, to gitrepo.Position) error {
	if h.meta.SwitchNoted {
		return nil
	}
	h.meta.SwitchNoted = true
	h.meta.DueNotice = fmt.Sprintf("you are now %s, and %s sees that switch; a session that starts with --frozen does not", to, h.Name)
	if h.Running && h.meta.Policy.Agent != "" {
		return h.SaveMetaDurably()
	}
	return SayDueNotice(h)
}

// SayDueNotice gives the notice that has waited for a run to end, if there is one.
func SayDueNotice(h *Head) error {
	if h.meta.DueNotice == "" {
		return nil
	}
	h.Workspace.Warn(h.meta.DueNotice)
	h.meta.DueNotice = ""
	return disk.UnlessFull(h.SaveMetaDurably())
}
