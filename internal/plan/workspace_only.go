package plan

import (
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// IsOutside reports whether a path is in neither the workspace nor its repository, which may lie elsewhere.
func (s *Survey) IsOutside(p tree.Path) bool {
	return !p.In(s.workspace.Root) && !disk.InAny(p, s.workspace.GitDirs)
}

// UnchooseOutside takes out of chosen whatever is outside the workspace. It refuses if a chosen file was moved out
// of the workspace, because landing its deletion and dropping its new name would leave no copy.
func UnchooseOutside(survey *Survey, chosen *Chosen) error {
	if err := survey.checkOwnRepoNotMoved(); err != nil {
		return err
	}
	candidates := slices.DeleteFunc(slices.Clone(survey.Files.Changes), func(c *change.Change) bool { return c.Scratch })
	for to, from := range change.Renames(candidates) {
		movedOut := survey.IsOutside(to.Path) && !survey.IsOutside(from.Path)
		if movedOut && chosen.Whole[from] {
			was, is := text.Quote(survey.workspace.DisplayPath(from.Path)), text.Quote(string(to.Path))
			return hint.New(was+" was moved to "+is+", so landing only the workspace would leave no copy; nothing was changed",
				"commit or discard one of the two first")
		}
	}
	maps.DeleteFunc(chosen.Whole, func(c *change.Change, _ bool) bool { return survey.IsOutside(c.Path) })
	maps.DeleteFunc(chosen.Parts, func(c *change.Change, _ *Part) bool { return survey.IsOutside(c.Path) })
	maps.DeleteFunc(chosen.Repos, func(repo *Repo, _ bool) bool { return survey.IsOutside(repo.Sides.Dir) })
	return nil
}

// DropOutside adds to a commit the discard of whatever is outside the workspace. A directory that the workspace's
// changes need still lands.
func (d *Decision) DropOutside() {
	outside := ChooseAll(d.Survey)
	maps.DeleteFunc(outside.Whole, func(c *change.Change, _ bool) bool { return !d.Survey.IsOutside(c.Path) })
	maps.DeleteFunc(outside.Repos, func(repo *Repo, _ bool) bool { return !d.Survey.IsOutside(repo.Sides.Dir) })
	discard := DecideDiscard(d.Survey, outside)
	for c, left := range discard.Drop {
		if d.Land[c] == nil && d.Survey.IsOutside(c.Path) {
			d.Drop[c] = left
		}
	}
	d.DropRepos = append(d.DropRepos, discard.DropRepos...)
}
