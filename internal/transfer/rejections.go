package transfer

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/bundle"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// takeOutRejected gives a repository's entries the versions that would land, so that a bundle does not carry
// what the user has discarded.
func takeOutRejected(x Export, all entrySet, repo *plan.Repo) error {
	cleaning, w := repo.Cleaning, x.Head.Workspace
	if cleaning == nil {
		return nil
	} else if cleaning.Conflict != "" {
		return hint.With(plan.NewConflictError(w.DisplayPath(repo.Sides.Dir), cleaning.Conflict), "leave the repository out with --exclude, or undo the discard")
	}
	for _, p := range cleaning.Withheld {
		delete(all, p)
	}
	// A pack that is kept back may be the session's only copy of the objects whose files it removed.
	if slices.ContainsFunc(cleaning.Withheld, func(p tree.Path) bool { return p.Dir().Base() == "pack" }) {
		for _, c := range repo.Internals {
			if c.Path.Below(repo.Sides.Dir.Join("objects")) && !c.Head.Exists() {
				delete(all, c.Path)
			}
		}
	}
	for p, n := range cleaning.Files {
		if all[p] == nil {
			all[p] = &bundle.Item{Path: p}
		}
		if all[p].Head = n; !n.Exists() && !all[p].Base.Exists() {
			delete(all, p)
		}
	}
	for _, note := range cleaning.Notes {
		w.Notify("%s", note)
	}
	return nil
}
