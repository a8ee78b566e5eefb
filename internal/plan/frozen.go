package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/frozen"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// returnsToBase reports whether dropping a change of a frozen session can, and so should, restore its base.
func returnsToBase(h *head.Head, c *change.Change) bool {
	return dropLeadsToBase(h, c.Path) && baseIsKept(c)
}

func baseIsKept(c *change.Change) bool {
	return c.Base.Kind != tree.File || c.Base.Size == 0 || c.Base.Content != nil
}

// dropLeadsToBase also holds for a repository's files in a snapshot that was not asked to be frozen. HEAD stays where it
// was there, so the session's next commit would take the real file, from whatever branch, for its own work.
func dropLeadsToBase(h *head.Head, p tree.Path) bool {
	a := h.AreaOf(p)
	inSnapshotOfRepo := a != nil && a.IsFrozen() && len(h.Workspace.GitDirs) > 0
	return inSnapshotOfRepo || head.KeepsOwnBase(h, p)
}

// removesAddition reports whether an amendment takes a path of a frozen session back to a base that is absent.
func removesAddition(h *head.Head, a head.Amendment) bool {
	leavesNothing := a.Action == head.SetVersion && !a.Head.Entry.Exists() && len(a.Record.Versions) == 0
	return leavesNothing && dropLeadsToBase(h, a.Record.Path)
}

// ofOtherBranch returns a test for the paths whose real version belongs to another branch than the
// session's, or nil if there are none.
func ofOtherBranch(ctx context.Context, h *head.Head) func(tree.Path) bool {
	if _, elsewhere := head.UserIsElsewhere(ctx, h); !elsewhere {
		return nil
	}
	return func(p tree.Path) bool { return head.KeepsOwnBase(h, p) && !disk.InAny(p, h.Workspace.GitDirs) }
}

// CheckOnSessionsBranch refuses to put the chosen work of a session which started at a revision into the
// work tree of another branch.
func CheckOnSessionsBranch(ctx context.Context, h *head.Head, chosen *Chosen) error {
	foreign := ofOtherBranch(ctx, h)
	if foreign == nil {
		return nil
	}
	reachesBranch := false
	for repo, picked := range chosen.Repos {
		reachesBranch = reachesBranch || picked && hasOwnHistory(h, repo)
	}
	for _, c := range slices.Concat(slices.Collect(maps.Keys(chosen.Whole)), slices.Collect(maps.Keys(chosen.Parts))) {
		reachesBranch = reachesBranch || foreign(c.Path)
	}
	if !reachesBranch {
		return nil
	}
	branch, wasBranch := strings.CutPrefix(h.StartPosition(ctx).Head, "ref: refs/heads/")
	next := "put its work on a branch with `wouldbe commit -s " + h.Name + " --branch NAME -m TEXT`"
	if wasBranch {
		next = fmt.Sprintf("put its work on that branch with `wouldbe commit -s %s --branch %s -m TEXT`, or switch to it first", h.Name, text.Quote(branch))
	}
	return errElsewhere(ctx, h, "nothing was committed", next)
}

func hasOwnHistory(h *head.Head, repo *Repo) bool {
	return !repo.Empty && head.KeepsOwnBase(h, repo.Sides.Dir)
}

func errElsewhere(ctx context.Context, h *head.Head, outcome, next string) error {
	user, _ := head.UserIsElsewhere(ctx, h)
	return hint.New(fmt.Sprintf("%s started from %s, and you are %s; %s", h.Name, text.Quote(h.Meta().From), user, outcome), next)
}

// UserIsOnItsBranch reports whether a refresh would leave the session on the branch where it is. It is false in the
// middle of the user's merge, whose files may hold conflict markers.
func UserIsOnItsBranch(ctx context.Context, h *head.Head) bool {
	if _, elsewhere := head.UserIsElsewhere(ctx, h); elsewhere {
		return false
	}
	for _, c := range h.Checkouts(ctx) {
		user := gitrepo.RealPosition(ctx, []tree.Path{c.GitDir, c.Common}).Head
		hasSwitched := user != c.Followed.Head && user != sessionPosition(ctx, h, c).Head
		if hasSwitched || disk.Exists(c.GitDir.Join("MERGE_HEAD")) {
			return false
		}
	}
	return true
}

// checkRefreshable refuses to bring another branch's files into a session that started at a revision.
func checkRefreshable(ctx context.Context, h *head.Head) error {
	if _, elsewhere := head.UserIsElsewhere(ctx, h); elsewhere {
		return errElsewhere(ctx, h, "nothing was refreshed", "switch to "+text.Quote(h.Meta().From)+" first")
	}
	return nil
}

// showNewIgnored lets a frozen overlay show the ignored and huge files that the user has made since it
// was frozen, so that a refresh need not copy them. It returns how many paths it has made live.
func showNewIgnored(ctx context.Context, h *head.Head) (int, error) {
	overlay := h.Areas[0].FrozenOverlay()
	// A mount that was made without the real directory cannot show anything of it.
	if overlay == nil || (h.Running && !overlay.HasLivePaths()) {
		return 0, nil
	}
	touches, err := overlay.Touched(ctx)
	if err != nil {
		return 0, err
	}
	tracked := gitrepo.NewTracked(ctx, head.Worktree(h.Workspace))
	var found []tree.Path
	var search func(dir tree.Path) error
	search = func(dir tree.Path) error {
		names, err := tree.Live().List(dir)
		for _, name := range names {
			p := dir.Join(name)
			if name == ".git" || overlay.IsLive(p) || disk.InAny(p, h.Workspace.GitDirs) {
				continue
			}
			real, err := tree.Live().Stat(p)
			if err != nil {
				return err
			}
			if frozen.StaysLive(tracked, p, real.Entry) && overlay.CanMakeLive(p) {
				own, err := overlay.Head().Stat(p)
				unknownToSession := !own.Exists() && h.Bases.Get(p).Drop && !base.Covered(touches, p)
				if err == nil && unknownToSession {
					found = append(found, p)
				}
			} else if real.IsDir() {
				if err := search(p); err != nil {
					return err
				}
			}
		}
		return err
	}
	if err := search(h.Workspace.Root); err != nil || len(found) == 0 {
		return 0, err
	}
	return len(found), head.MakeLive(ctx, h, overlay, found)
}
