package plan

import (
	"context"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// outdateUsersBuild returns the amendments that make a stopped session's sources newer than what the user has since
// built from other versions of them. An overlay shows those products, and they would pass for up to date.
func outdateUsersBuild(ctx context.Context, h *head.Head, survey *Survey) (amendments []head.Amendment, err error) {
	roles := mtime.NewRoles(h.View(), h.Workspace.Root)
	built := usersLastBuild(h, survey, roles)
	// A fresh mtime cannot pass one that lies in the future, so that would mean a rebuild in every run.
	if built == 0 || built > time.Now().UnixNano() {
		return nil, nil
	}
	if len(survey.unlisted) > 0 {
		if survey, err = SurveyHead(ctx, h); err != nil {
			return nil, err
		}
	}
	view, room := mtime.StatIn(h.View()), copyBudget{dir: h.Dir.Path}
	for _, p := range differingSources(h, survey, roles) {
		n := view(p)
		// Writing a file again would part it from its other names.
		if n.Mtime > built || n.Links > 1 || !roles.IsHandWritten(p, &n) {
			continue
		}
		if a, err := rewriting(h, survey, p); err == nil && room.admits(n) {
			amendments = append(amendments, a)
		}
	}
	return amendments, nil
}

// usersLastBuild returns the mtime of the newest real product that shows in the session and is from after the start
// of its last run, or after one of its sources. It is 0 if there is none, or if the session has only the user's sources.
func usersLastBuild(h *head.Head, survey *Survey, roles *mtime.Roles) int64 {
	var dirs []tree.Path
	since := h.Meta().Start
	for _, c := range survey.Files.Under(h.Workspace.Root) {
		if !mtime.IsSourceName(c.Path.Base()) || !roles.MayHoldSources(c.Path.Dir()) {
			continue
		}
		dirs = append(dirs, c.Path.Dir())
		if hasOwnMtime(h, c.Head) {
			since = min(since, c.Head.Mtime)
		}
	}
	if len(dirs) == 0 && !h.AreaOf(h.Workspace.Root).IsFrozen() {
		return 0
	}
	return roles.LastBuild(dirs, since)
}

// differingSources returns the files of the workspace that the session has written, and those of the user's edits that
// a frozen session does not see.
func differingSources(h *head.Head, survey *Survey, roles *mtime.Roles) (paths []tree.Path) {
	if h.AreaOf(h.Workspace.Root).IsFrozen() {
		edits := roles.EditsSince(h.Meta().Created, h.Places.Excludes)
		paths = slices.DeleteFunc(edits, func(p tree.Path) bool { return !h.AreaOf(p).IsFrozen() })
	}
	for _, c := range survey.Files.Under(h.Workspace.Root) {
		if hasOwnMtime(h, c.Head) {
			paths = append(paths, c.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// hasOwnMtime reports whether a file of the session has the time at which it was written, and not one that the command set.
func hasOwnMtime(h *head.Head, n *tree.Node) bool {
	return n.Kind == tree.File && n.Mtime >= h.Meta().Created
}
