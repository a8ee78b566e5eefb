package session

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Selection names some of a session's changes. The zero Selection names them all.
type Selection struct {
	// Paths are literal, and relative to the workspace or absolute. A directory means all below it.
	// One that matches no change is an error.
	Paths []string
	// Include and Exclude are gitignore-style globs. Include narrows Paths, or everything.
	Include, Exclude []string
	Hunks            []Hunk
	// Picks, unless nil, are changes as a Review showed them.
	Picks []Pick
}

// A Hunk is one hunk of a file's patch, counted from 1, with three lines of context.
type Hunk struct {
	Path   string
	Number int
}

// A Pick is a change that a person has seen. If it has changed since, the error is ErrStale.
type Pick struct {
	Path, Fingerprint string
	// Part is nil if all of the change is picked.
	Part *Part
}

// A Part is some of the changed lines of a text file. If that was renamed, a commit renames it too.
type Part struct {
	// Chosen is the real file with the picked lines changed: what a commit writes.
	Chosen []byte
	// Remaining is the session's file without them: what a discard leaves.
	Remaining []byte
}

// All returns picks of every change, so that a commit lands no more than this review shows.
func (r *Review) All() []Pick {
	picks := make([]Pick, len(r.Changes))
	for i, c := range r.Changes {
		picks[i] = Pick{Path: c.Path, Fingerprint: c.Fingerprint()}
	}
	return picks
}

func (sel Selection) everything() bool {
	return len(sel.Paths)+len(sel.Include)+len(sel.Exclude)+len(sel.Hunks) == 0 && sel.Picks == nil
}

func chooseWhole(chosen *plan.Chosen, c *Change) {
	for _, file := range []*change.Change{c.file, c.from} {
		if file != nil {
			chosen.AddFile(file)
		}
	}
}

func choosePart(chosen *plan.Chosen, c *Change, part *Part) {
	chosen.Parts[c.file], chosen.Sources[c.file] = (*plan.Part)(part), c.from
}

func (r *Review) choose(sel Selection) (*plan.Chosen, error) {
	f, err := newFilter(r.workspace, sel)
	if err != nil {
		return nil, err
	}
	chosen := plan.NewChosen()
	for _, c := range r.survey.Files.Changes {
		isDir := c.Live.IsDir() || c.Result.IsDir()
		if !f.match(c.Path, isDir) {
			continue
		}
		if other := c.Partner(); other != nil && f.exclude.match(strings.TrimPrefix(r.workspace.DisplayPath(other.Path), "/"), isDir) {
			continue
		}
		// An implied directory comes along with what is picked in it, and not otherwise.
		standsForFile := c.Vacated() && !c.Partner().Implied
		if !c.Implied || standsForFile || sel.everything() {
			chosen.AddFile(c)
		}
	}
	for _, repo := range r.survey.Repos.List {
		chosen.Repos[repo] = f.match(repo.Sides.Dir, true) && (!repo.Empty || sel.everything())
	}
	if err := f.unmatched(); err != nil {
		return nil, err
	}
	// A pick may also come from a review that has its renames split and its directories listed.
	split := sync.OnceValue(func() *Review { return r.WithoutRenames().WithDirectories() })
	for _, pick := range sel.Picks {
		c := r.find(pick.Path)
		if c == nil || c.from != nil && c.Fingerprint() != pick.Fingerprint {
			c = split().find(pick.Path)
		}
		switch {
		case c == nil || c.Fingerprint() != pick.Fingerprint:
			return nil, errStale(pick.Path)
		case c.repo != nil:
			chosen.Repos[c.repo] = true
		case pick.Part != nil:
			choosePart(chosen, c, pick.Part)
		default:
			chooseWhole(chosen, c)
		}
	}
	return chosen, r.chooseHunks(chosen, sel.Hunks)
}

func errStale(path string) error {
	return hint.OfKind(ErrStale, text.Quote(path)+" has changed since it was shown; nothing was changed", "review it again")
}

func (r *Review) find(path string) *Change {
	if i, ok := slices.BinarySearchFunc(r.Changes, path, func(c *Change, path string) int { return strings.Compare(c.Path, path) }); ok {
		return r.Changes[i]
	}
	return nil
}

func (r *Review) chooseHunks(chosen *plan.Chosen, hunks []Hunk) error {
	numbers := map[string][]int{}
	for _, h := range hunks {
		path := r.workspace.DisplayPath(r.workspace.AbsPath(h.Path))
		numbers[path] = append(numbers[path], h.Number)
	}
	for path, wanted := range numbers {
		c := r.find(path)
		if c == nil || c.repo != nil {
			return hint.OfKind(ErrNotFound, text.Quote(path)+" has no changed lines", "`wouldbe diff` shows the hunks")
		}
		before, after, err := c.Sides(false)
		if err != nil {
			return err
		}
		onlyFiles := c.Before().Kind <= tree.File && c.After().Kind <= tree.File
		if !onlyFiles || !diff.IsText(before.Data) || !diff.IsText(after.Data) {
			return hint.New(text.Quote(path)+" is not text, so it has no hunks", "name the whole path instead")
		}
		file := diff.Compare(before.Data, after.Data)
		all := file.Hunks(3)
		var lines diff.Selection
		slices.Sort(wanted)
		wanted = slices.Compact(wanted)
		for _, n := range wanted {
			if n < 1 || n > len(all) {
				return hint.OfKind(ErrNotFound, fmt.Sprintf("%s has %s, and no hunk %d", text.Quote(path), text.Count(len(all), "hunk"), n),
					"hunks count from 1, as `wouldbe diff` prints them")
			}
			lines.Add(all[n-1])
		}
		// A change of mode is in no hunk, so it stays pending.
		modeChanges := (c.Status == Modified || c.Status == Renamed) && c.Before().Perm != c.After().Perm
		switch {
		case len(wanted) == len(all) && !modeChanges:
			chooseWhole(chosen, c)
		case !chosen.Whole[c.file]:
			choosePart(chosen, c, &Part{file.Apply(lines), file.Without(lines)})
		}
	}
	return nil
}
