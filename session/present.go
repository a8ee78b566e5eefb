package session

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/risk"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A presenter turns a survey into what a person reads: renames paired, noise folded, risks flagged.
type presenter struct {
	s     *Session
	v     *survey
	judge *risk.Judge
	// ignored goes by the real ignore files, so that a session cannot fold its own edits away. What
	// the session's own files ignore folds only where it is new.
	ignored, newlyIgnored *gitrepo.Ignore
	takeBacks             *takeBackFinder
	// copyPath is where a confined command saw the workspace.
	copyPath []byte
}

func (s *Session) present(v *survey) *Review {
	r := &Review{
		Session: s.name, Backend: string(s.meta.Areas[0].Backend), Command: s.meta.Command,
		Running: s.running, Unsynced: s.meta.unsynced(), w: s.w, v: v,
	}
	p := &presenter{
		s: s, v: v, judge: risk.New(s.w.root, s.meta.Home),
		ignored: gitrepo.Ignored(tree.Live(), s.w.root), newlyIgnored: gitrepo.Ignored(surveyed{tree.Live(), v.pairs}, s.w.root),
	}
	// An undo and a comparison show no change of the session's to the user's work.
	if v.againstReal {
		p.takeBacks = s.newTakeBackFinder(p.ignored)
		defer p.takeBacks.close()
	}
	if m, err := s.areas[0].Mount(); err == nil && s.meta.Isolation == confined {
		p.copyPath = []byte(m.Bind)
	}
	renames := p.renames()
	sources := map[*change.Change]bool{}
	for to, from := range renames {
		// A patch cannot say a move into or out of the workspace.
		if to.Path.In(s.w.root) != from.Path.In(s.w.root) {
			delete(renames, to)
		} else {
			sources[from] = true
		}
	}
	all := make([]Change, 0, len(v.plan.Changes))
	for _, c := range v.plan.Changes {
		if !c.Implied && !sources[c] {
			all = append(all, p.file(c, renames[c]))
			r.Changes = append(r.Changes, &all[len(all)-1])
		}
	}
	for _, one := range v.repos.list {
		if !one.Empty {
			r.Changes = append(r.Changes, p.repository(one))
		}
	}
	p.markMoves(r.Changes)
	p.flagMassDeletion(r.Changes)
	for _, c := range r.Changes {
		// Caches too: what another machine puts there is later run as if it had been made here.
		if s.meta.Imported && !s.w.path(c.Path).In(s.w.root) {
			c.Flags = append(c.Flags, "imported, and outside the workspace")
		}
		c.Section = p.section(c)
	}
	sortByPath(r.Changes)
	return r
}

// surveyed is the real tree with the heads of pairs in it, which is quicker to ask than the layers.
type surveyed struct {
	tree.Reader
	pairs []base.Pair
}

func (s surveyed) Stat(p tree.Path) (tree.Node, error) {
	if pair := findPair(s.pairs, p); pair != nil {
		return *pair.Head, nil
	}
	return s.Reader.Stat(p)
}

// renames pairs files. The search for a rename with edits gives up on a crowd, so after one it is
// repeated without the noise.
func (p *presenter) renames() map[*change.Change]*change.Change {
	const crowd = 400
	renames := change.Renames(p.v.plan.Changes)
	if len(p.v.plan.Changes) < crowd {
		return renames
	}
	paired := map[*change.Change]bool{}
	for to, from := range renames {
		paired[to], paired[from] = true, true
	}
	matters := func(c *change.Change) bool { return !paired[c] && !c.Scratch && p.fold(c) == "" }
	if !slices.ContainsFunc(p.v.plan.Changes, func(c *change.Change) bool { return !c.Result.Exists() && matters(c) }) {
		return renames
	}
	more := change.Renames(slices.DeleteFunc(slices.Clone(p.v.plan.Changes), func(c *change.Change) bool { return !matters(c) }))
	if more == nil {
		return renames
	}
	maps.Copy(more, renames)
	return more
}

func (p *presenter) repository(one *repo) *Change {
	c := &Change{Path: p.s.w.show(one.sides.Dir), Status: Modified, Conflict: one.Conflict, Flags: one.Flags, repo: one}
	if one.Whole {
		c.Status = Added
		if dir, err := one.sides.Head.Stat(one.sides.Dir); err == nil && !dir.IsDir() {
			c.Status = Deleted
		}
	}
	return c
}

func (p *presenter) file(file, from *change.Change) Change {
	w := p.s.w
	c := Change{Path: w.show(file.Path), Status: Modified, Conflict: file.Conflict, Scratch: file.Scratch, file: file, from: from}
	switch {
	case from != nil:
		c.Status, c.OldPath = Renamed, w.show(from.Path)
	case !file.Result.Exists():
		c.Status = Deleted
	case !file.Live.Exists():
		c.Status = Added
	case file.Live.Kind != file.Result.Kind:
		c.Status = TypeChanged
	}
	if fold := p.fold(file); fold != "" {
		c.Fold = w.show(fold)
	}
	if !c.Scratch {
		c.Flags = p.flags(&c)
	}
	return c
}

// fold returns the directory of noise that a change is in, or "".
func (p *presenter) fold(c *change.Change) tree.Path {
	dir, _ := p.v.places.scratchDir(c.Path)
	if dir == "" && c.Path.Below(p.s.w.root) {
		var ok bool
		if dir, ok = p.ignored.Top(c.Path, c.Result.IsDir() || c.Live.IsDir()); !ok && !c.Live.Exists() {
			dir, ok = p.newlyIgnored.Top(c.Path, c.Result.IsDir())
		}
		if !ok {
			dir = ""
		}
	}
	if dir == "" {
		rel := "/" + p.s.w.show(c.Path)
		for _, name := range [...]string{"/node_modules/", "/__pycache__/", "/.venv/", "/site-packages/"} {
			if i := strings.Index(rel, name); i >= 0 && (dir == "" || len(c.Path)-len(rel)+i < len(dir)) {
				dir = c.Path[:len(c.Path)-len(rel)+i+len(name)-1]
			}
		}
	}
	if dir == c.Path {
		return ""
	}
	return dir
}

func (p *presenter) flags(c *Change) (flags []string) {
	file := c.file
	place := func(at tree.Path) string {
		packaged := strings.Contains(c.Fold, "node_modules") && (at.Base() == ".gitattributes" || at.Dir().Base() == ".husky")
		if reason := p.v.repos.finder.Flag(at); reason != "" && !packaged {
			return reason
		}
		// Installed packages carry their own workflows and settings, which do nothing there. The
		// top of an ignored directory may still be one that matters, such as .vscode.
		if c.Fold != "" && p.judge.Place(p.s.w.path(c.Fold)) == "" && at.Dir() != p.s.w.path(c.Fold) || strings.Contains(c.Fold, "node_modules") {
			return ""
		}
		return p.judge.Place(at)
	}
	reason := place(file.Path)
	if reason == "" && c.from != nil {
		reason = place(c.from.Path)
	}
	if reason != "" {
		flags = append(flags, reason)
	}
	if takesBack := p.takeBackFlag(c); takesBack != "" {
		flags = append(flags, takesBack)
	}
	flags = append(flags, p.judge.Entry(file.Path, file.Live.Entry, file.Result.Entry, c.Fold != "")...)
	if c.Status == Modified && file.Live.Kind == tree.File && file.Live.Links > 1 && file.Head.Links < file.Live.Links {
		flags = append(flags, "splits a hard link: its other names keep the old content")
	}
	if p.copyPath != nil {
		if data, _ := change.Text(file.Result); bytes.Contains(data, p.copyPath) || strings.HasPrefix(file.Result.Target, string(p.copyPath)) {
			flags = append(flags, "holds the path of the session's copy, which will not last")
		}
	}
	return flags
}

// takeBackFlag says how a change takes back the user's work, or is "". Noise is passed over. So is a
// conflict, which lacks the user's edits as a matter of course, unless the conflict is about just that.
func (p *presenter) takeBackFlag(c *Change) string {
	if p.takeBacks == nil || c.Fold != "" {
		return ""
	}
	if pair := findPair(p.v.pairs, c.file.Path); c.Conflict != "" && (pair == nil || !pair.Unknown) {
		return ""
	}
	return p.takeBacks.flag(cmp.Or(c.from, c.file), c.file.Result)
}

// markMoves finds the directories that are gone because everything in them moved to one new place.
func (p *presenter) markMoves(changes []*Change) {
	type move struct{ from, to tree.Path }
	moved := map[move][]*Change{}
	for _, c := range changes {
		if c.from == nil {
			continue
		}
		var top move
		for m := (move{c.from.Path, c.file.Path}); m.from.Base() == m.to.Base() && m.from != "/"; {
			m = move{m.from.Dir(), m.to.Dir()}
			if dir := p.v.plan.Find(m.from); dir != nil && dir.RemovesDir() {
				top = m
			}
		}
		if top.from != "" {
			moved[top] = append(moved[top], c)
		}
	}
	for m, members := range moved {
		files := 0
		for _, c := range p.v.plan.Under(m.from) {
			if !c.Live.IsDir() {
				files++
			}
		}
		if len(members)*2 > files {
			for _, c := range members {
				c.MovedFrom, c.MovedTo = p.s.w.show(m.from), p.s.w.show(m.to)
			}
		}
	}
}

func (p *presenter) flagMassDeletion(changes []*Change) {
	var deleted []*Change
	for _, c := range changes {
		if c.Status == Deleted && c.Fold == "" && !c.Scratch && c.repo == nil {
			deleted = append(deleted, c)
		}
	}
	if len(deleted) >= risk.Mass {
		reason := "mass deletion: " + text.Count(len(deleted), "file")
		for _, c := range deleted {
			c.Flags = append(c.Flags, reason)
		}
	}
}

func (p *presenter) section(c *Change) Section {
	switch {
	case c.Conflict != "":
		return SectionConflict
	case len(c.Flags) > 0:
		return SectionFlagged
	case c.repo != nil:
		return SectionRepository
	case c.Scratch:
		return SectionScratch
	case c.Status == Deleted && c.Fold == "":
		return SectionDeleted
	case !c.file.Path.In(p.s.w.root):
		return SectionOutside
	}
	return SectionEdit
}
