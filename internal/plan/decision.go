package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A ConflictChoice says what a commit or an undo does at a conflict. Any other value stops it.
type ConflictChoice string

// The choices, which package session describes.
const (
	SkipConflicts ConflictChoice = "skip"
	KeepReal      ConflictChoice = "real"
	KeepSession   ConflictChoice = "session"
	WriteMarkers  ConflictChoice = "markers"
)

// A Conflict is a path, as a user is shown it, at which the user's work and the session's cannot both be kept.
type Conflict struct{ Path, Reason string }

// A ConflictError means that conflicts stop a plan. Nothing was changed.
type ConflictError struct{ Conflicts []Conflict }

// NewConflictError returns the error for one conflict.
func NewConflictError(path, reason string) error { return &ConflictError{[]Conflict{{path, reason}}} }

func (e *ConflictError) Error() string {
	const mostShown = 20
	lines := make([]string, len(e.Conflicts))
	for i, c := range e.Conflicts {
		lines[i] = text.Quote(c.Path) + ": " + text.Escape(c.Reason)
	}
	if len(lines) == 1 {
		return lines[0] + "; nothing was changed"
	}
	if len(lines) > mostShown {
		lines = append(lines[:mostShown], fmt.Sprintf("and %d more", len(lines)-mostShown))
	}
	return text.Count(len(e.Conflicts), "conflict") + "; nothing was changed\n  " + strings.Join(lines, "\n  ")
}

// A Decision is what becomes of each change of a survey.
type Decision struct {
	Survey *Survey
	// Land has the versions to write to the real files. Drop has the changes to take out of the session, each with
	// the version that the session is left with.
	Land, Drop change.Picks
	Parts      map[*change.Change]*Part
	LandRepos  []*Repo
	DropRepos  []*Repo
	Conflicts  []Conflict
	// ToBranch means that the changes in Land go to a git branch, and not to the real files.
	ToBranch bool
	// AlsoOnBranch has the changes that the real files have too, and that leave the session along with Land.
	AlsoOnBranch []*change.Change
	// sources is Chosen.Sources.
	sources map[*change.Change]*change.Change
}

func resultOf(c *change.Change) *tree.Node { return c.Result }

func liveOf(c *change.Change) *tree.Node { return c.Live }

// DecideCommit decides what of the chosen changes lands. choice says what to do at a conflict, and label names the
// session's side in conflict markers. A conflict that choice does not resolve gives a *ConflictError.
func DecideCommit(survey *Survey, chosen *Chosen, choice ConflictChoice, label string) (*Decision, error) {
	files := survey.Files
	d := &Decision{Survey: survey, Land: make(change.Picks, len(chosen.Whole)), Drop: change.Picks{}, Parts: chosen.Parts, sources: chosen.Sources}
	for c := range chosen.Whole {
		d.Land[c] = c.Result
	}
	for c, part := range chosen.Parts {
		d.Land[c] = PartOf(c.Live, c.Result, part.Chosen)
		if from := chosen.Sources[c]; from != nil {
			d.Land[c], d.Land[from] = PartOf(from.Live, c.Result, part.Chosen), from.Result
		}
	}
	survey.Repos.alignPicks(files, chosen.Repos, d.Land, resultOf)
	files.Complete(d.Land)
	var unresolved []Conflict
	for _, c := range files.Changes {
		if d.Land[c] == nil || c.Conflict == "" {
			continue
		}
		conflict := Conflict{survey.workspace.DisplayPath(c.Path), c.Conflict}
		marked, markable := tree.Node{}, false
		if choice == WriteMarkers {
			marked, markable = c.Marked(label)
		}
		switch {
		case choice == KeepReal:
			for _, end := range withPartner(c) {
				d.Drop[end] = end.Live
			}
			fallthrough
		case choice == SkipConflicts:
			for _, end := range withPartner(c) {
				delete(d.Land, end)
				delete(d.Parts, end)
			}
		case markable:
			d.Land[c] = &marked
		case c.InUse, c.Incomplete, choice != KeepSession && !c.Implied:
			unresolved = append(unresolved, conflict)
		}
		if !c.Implied {
			d.Conflicts = append(d.Conflicts, conflict)
		}
	}
	for _, repo := range survey.Repos.List {
		conflict := Conflict{survey.workspace.DisplayPath(repo.Sides.Dir), repo.Conflict}
		if outer := survey.Repos.leftBehindBy(repo, chosen); outer != nil && conflict.Reason == "" {
			conflict.Reason = "its commits get new names, so it lands only together with " + survey.workspace.DisplayPath(outer.Sides.Dir)
		}
		conflictsByDiscard := repo.holdsDiscarded() || repo.conflictsByDrop
		isClashWithUser := repo.Conflict != "" && !conflictsByDiscard
		switch {
		case !chosen.Repos[repo]:
		case conflict.Reason == "":
			d.LandRepos = append(d.LandRepos, repo)
		case choice == KeepReal && !isClashWithUser:
			unresolved = append(unresolved, conflict) // The user has no version of those commits to keep instead.
		case choice == KeepReal:
			d.DropRepos = append(d.DropRepos, repo)
			fallthrough
		case choice == SkipConflicts:
			chosen.Repos[repo], d.Conflicts = false, append(d.Conflicts, conflict)
		default:
			unresolved = append(unresolved, conflict)
		}
	}
	if unresolved != nil {
		return nil, hint.With(&ConflictError{unresolved}, conflictHint(chosen, "resolve it in `wouldbe review`, or choose with --on-conflict skip, real, session or markers"))
	}
	if choice == SkipConflicts || choice == KeepReal {
		files.Prune(d.Land)
		// Dropping a directory would take along what is in it and was not picked.
		for _, c := range slices.Backward(files.Changes) {
			parent, staysInHead := files.Find(c.Path.Dir()), d.Drop[c] == nil && c.Head.Exists()
			if parent != nil && staysInHead && !parent.Live.IsDir() {
				delete(d.Drop, parent)
			}
		}
		d.dropRemovedParents()
	}
	survey.Repos.alignPicks(files, chosen.Repos, d.Land, resultOf)
	maps.DeleteFunc(d.Land, func(c *change.Change, _ *tree.Node) bool { return c.Vacated() })
	return d, nil
}

// dropRemovedParents sees to the directories that the session has removed above a real file that is
// kept. They come back with that file, so their removal is dropped too, where an undo will find it. If
// the session has put a file in the place of one, the conflict stays pending instead, since dropping it
// would lose that file, which was not picked.
func (d *Decision) dropRemovedParents() {
	files := d.Survey.Files
	for _, c := range files.Changes {
		if d.Drop[c] == nil || !c.Live.Exists() {
			continue
		}
		var removed []*change.Change
		for dir := files.Find(c.Path.Dir()); dir != nil && dir.RemovesDir() && d.Drop[dir] == nil; dir = files.Find(dir.Path.Dir()) {
			removed = append(removed, dir)
		}
		if slices.ContainsFunc(removed, func(dir *change.Change) bool { return dir.Head.Exists() }) {
			for _, end := range withPartner(c) {
				delete(d.Drop, end)
			}
			continue
		}
		for _, dir := range removed {
			d.Drop[dir] = dir.Live
		}
	}
}

// PartOf returns a file that holds content. It has the attributes of first or, if first is not a file, of second.
func PartOf(first, second *tree.Node, content []byte) *tree.Node {
	if first.Kind != tree.File {
		first = second
	}
	n := first.WithBytes(content)
	return &n
}

// DecideDiscard takes what is chosen out of the session, with whatever cannot stay without it.
func DecideDiscard(survey *Survey, chosen *Chosen) *Decision {
	d := &Decision{Survey: survey, Drop: change.Picks{}, Parts: chosen.Parts, sources: chosen.Sources}
	for c := range chosen.Whole {
		d.Drop[c] = c.Live
	}
	for c, part := range chosen.Parts {
		d.Drop[c] = PartOf(c.Result, c.Live, part.Remaining)
	}
	survey.Repos.alignPicks(survey.Files, chosen.Repos, d.Drop, liveOf)
	survey.Files.CompleteDiscard(d.Drop)
	survey.Repos.alignPicks(survey.Files, chosen.Repos, d.Drop, liveOf)
	d.DropRepos = slices.DeleteFunc(slices.Clone(survey.Repos.List), func(repo *Repo) bool { return !chosen.Repos[repo] })
	return d
}

// DecideExport returns the chosen files with whatever they need, and the chosen repositories that have changed.
func DecideExport(survey *Survey, chosen *Chosen) (change.Picks, []*Repo, error) {
	if len(chosen.Parts) > 0 {
		return nil, nil, hint.New("only whole files can be exported", "name paths instead of hunks")
	}
	picks := change.Picks{}
	for c := range chosen.Whole {
		picks[c] = c.Result
	}
	survey.Repos.alignPicks(survey.Files, chosen.Repos, picks, resultOf)
	survey.Files.Complete(picks)
	repos := slices.DeleteFunc(slices.Clone(survey.Repos.List), func(repo *Repo) bool { return !chosen.Repos[repo] || repo.Empty })
	return picks, repos, survey.checkExportedReposNotMoved(repos)
}
