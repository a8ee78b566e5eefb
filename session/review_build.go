package session

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/risk"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A reviewBuilder turns a survey into what a person reads: renames paired, noise folded, risks flagged.
type reviewBuilder struct {
	session *head.Head
	survey  *plan.Survey
	judge   *risk.Judge
	// ignored has the rules of the real ignore files, so that a session cannot fold its edits away by ignoring
	// them. newlyIgnored has the session's own rules, which fold only new files.
	ignored, newlyIgnored *gitrepo.Ignore
	takeBacks             *plan.TakeBackFinder
	handEdits             risk.HandEdits
	isInHooksPath         func(tree.Path) bool
	// copyPath is where a command under Landlock saw the workspace. It is nil under any other isolation.
	copyPath []byte
}

func buildReview(h *head.Head, survey *plan.Survey) *Review {
	r := &Review{
		Session: h.Name, Backend: string(h.Meta().Areas[0].Backend), Command: h.Meta().Label(), Frozen: h.Meta().Frozen, From: h.Meta().From,
		Running: h.Running, Run: runStateOf(h.Handle), Unsynced: h.Meta().Unsynced(), workspace: h.Workspace, survey: survey,
		judge: risk.New(h.Workspace.Root, h.Meta().Home), made: time.Now(),
	}
	b := &reviewBuilder{
		session: h, survey: survey, judge: r.judge, isInHooksPath: gitrepo.HooksPathTest(h.Workspace.Root, h.Workspace.GitDirs),
		ignored: gitrepo.Ignored(tree.Live(), h.Workspace.Root), newlyIgnored: gitrepo.Ignored(surveyed{tree.Live(), survey.Pairs}, h.Workspace.Root),
	}
	b.handEdits.Change = func(p tree.Path) (before, after tree.Node, changed bool) {
		if c := survey.Files.Find(p); c != nil {
			return *c.Live, *c.Result, true
		}
		return before, after, false
	}
	// Only a commit can take back the user's work, so an undo and a comparison are not searched for that.
	if survey.AgainstReal {
		own := oplog.NewOwnEdits(h)
		defer own.Close()
		b.takeBacks = plan.NewTakeBackFinder(h, b.ignored, own.Of)
	}
	if m, err := h.Areas[0].Mount(); err == nil && h.Meta().Isolation == head.LandlockOnly {
		b.copyPath = []byte(m.Bind)
	}
	renames := b.renames()
	sources := map[*change.Change]bool{}
	for to, from := range renames {
		// A patch cannot say a move into or out of the workspace.
		if to.Path.In(h.Workspace.Root) != from.Path.In(h.Workspace.Root) {
			delete(renames, to)
		} else {
			sources[from] = true
		}
	}
	all := make([]Change, 0, len(survey.Files.Changes))
	for _, c := range survey.Files.Changes {
		if !c.Implied && !sources[c] {
			all = append(all, b.file(c, renames[c]))
			r.Changes = append(r.Changes, &all[len(all)-1])
		}
	}
	for _, repo := range survey.Repos.List {
		if !repo.Empty {
			r.Changes = append(r.Changes, b.repository(repo))
		}
	}
	// The flags take about as long as the marks, and neither depends on the other.
	var flagging sync.WaitGroup
	flagging.Go(func() { b.flagEach(all) })
	b.markMoves(r.Changes)
	markEdits(r.Changes)
	markGenerated(h.Workspace, r.Changes)
	flagging.Wait()
	b.flagMassDeletion(r.Changes)
	for _, c := range r.Changes {
		// Even a cache is flagged, because a tool here will later run what another machine put in it.
		if h.Meta().Imported && !h.Workspace.AbsPath(c.Path).In(h.Workspace.Root) {
			c.Flags = append(c.Flags, "imported, and outside the workspace")
		}
		c.Section, c.Outside = b.section(c), survey.IsOutside(h.Workspace.AbsPath(c.Path))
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
	if pair := head.FindPair(s.pairs, p); pair != nil {
		return *pair.Head, nil
	}
	return s.Reader.Stat(p)
}

// renames pairs files. The search for a rename with edits gives up if there are too many candidates, so
// it is then repeated without the noise.
func (b *reviewBuilder) renames() map[*change.Change]*change.Change {
	const maxRenameCandidates = 400
	renames := change.Renames(b.survey.Files.Changes)
	isAddition := func(c *change.Change) bool { return !c.Live.Exists() }
	if len(b.survey.Files.Changes) < maxRenameCandidates || !slices.ContainsFunc(b.survey.Files.Changes, isAddition) {
		return renames
	}
	paired := map[*change.Change]bool{}
	for to, from := range renames {
		paired[to], paired[from] = true, true
	}
	matters := func(c *change.Change) bool { return !paired[c] && !c.Scratch && b.fold(c) == "" }
	if !slices.ContainsFunc(b.survey.Files.Changes, func(c *change.Change) bool { return !c.Result.Exists() && matters(c) }) {
		return renames
	}
	more := change.Renames(slices.DeleteFunc(slices.Clone(b.survey.Files.Changes), func(c *change.Change) bool { return !matters(c) }))
	if more == nil {
		return renames
	}
	maps.Copy(more, renames)
	return more
}

func (b *reviewBuilder) repository(repo *plan.Repo) *Change {
	c := &Change{Path: b.session.Workspace.DisplayPath(repo.Sides.Dir), Status: Modified, Conflict: repo.Conflict, Flags: repo.Flags, repo: repo}
	if repo.Whole {
		c.Status = Added
		if dir, err := repo.Sides.Head.Stat(repo.Sides.Dir); err == nil && !dir.IsDir() {
			c.Status = Deleted
		}
	}
	return c
}

func (b *reviewBuilder) file(file, from *change.Change) Change {
	w := b.session.Workspace
	c := Change{Path: w.DisplayPath(file.Path), Status: Modified, Conflict: file.Conflict, Scratch: file.Scratch, file: file, from: from}
	switch {
	case from != nil:
		c.Status, c.OldPath = Renamed, w.DisplayPath(from.Path)
	case !file.Result.Exists():
		c.Status = Deleted
	case !file.Live.Exists():
		c.Status = Added
	case file.Live.Kind != file.Result.Kind:
		c.Status = TypeChanged
	}
	// A file that has left the project for a directory of noise is as good as deleted, and must be seen.
	if fold := b.fold(file); fold != "" && (from == nil || b.fold(from) != "") {
		c.Fold = w.DisplayPath(fold)
	}
	return c
}

// fold returns the directory of noise that a change is in, or "".
func (b *reviewBuilder) fold(c *change.Change) tree.Path {
	dir, _ := b.survey.Places.ScratchRootOf(c.Path)
	if dir == "" {
		dir = b.survey.Places.AgentNoiseRootOf(c.Path)
	}
	if dir == "" && c.Path.Below(b.session.Workspace.Root) {
		var ok bool
		if dir, ok = b.ignored.Top(c.Path, c.Result.IsDir() || c.Live.IsDir()); !ok && !c.Live.Exists() {
			dir, ok = b.newlyIgnored.Top(c.Path, c.Result.IsDir())
		}
		if !ok {
			dir = ""
		}
	}
	if dir == "" {
		rel := "/" + b.session.Workspace.DisplayPath(c.Path)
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

func (b *reviewBuilder) flagEach(files []Change) {
	for i := range files {
		if c := &files[i]; !c.Scratch {
			c.Flags = b.flags(c)
		}
	}
}

func (b *reviewBuilder) flags(c *Change) (flags []string) {
	file := c.file
	place := func(at tree.Path) string {
		packaged := strings.Contains(c.Fold, "node_modules") && (at.Base() == ".gitattributes" || at.Dir().Base() == ".husky")
		if reason := b.survey.Repos.Finder.Flag(at); reason != "" && !packaged {
			return reason
		}
		if b.isInHooksPath(at) {
			return risk.GitHook
		}
		if dir := b.session.Meta().Policy.State.OwnDirOf(at); dir != "" && c.Fold == "" {
			return cmp.Or(b.judge.Place(at), risk.InAgentDir(at.Rel(dir)))
		}
		// Installed packages carry their own workflows and settings, which do nothing there. The
		// top of an ignored directory may still be one that matters, such as .vscode.
		fold := b.session.Workspace.AbsPath(c.Fold)
		deepInNoise := c.Fold != "" && b.judge.Place(fold) == "" && at.Dir() != fold
		if deepInNoise || strings.Contains(c.Fold, "node_modules") {
			return ""
		}
		return b.judge.Place(at)
	}
	reason := place(file.Path)
	if reason == "" && c.from != nil {
		reason = place(c.from.Path)
	}
	if reason != "" {
		flags = append(flags, reason)
	}
	if script := b.installScriptFlag(c); script != "" {
		flags = append(flags, script)
	}
	if c.from == nil && b.handEdits.Has(file.Path, file.Result.Entry) {
		flags = append(flags, risk.HandEdit)
	}
	if takesBack := b.takeBackFlag(c); takesBack != "" {
		flags = append(flags, takesBack)
	}
	flags = append(flags, b.judge.Entry(file.Path, file.Live.Entry, file.Result.Entry, c.Fold != "")...)
	hasOtherNames := file.Live.Kind == tree.File && file.Live.Links > 1
	if c.Status == Modified && hasOtherNames && file.Head.Links < file.Live.Links {
		flags = append(flags, "splits a hard link: its other names keep the old content")
	}
	if b.copyPath != nil {
		if data, _ := change.Text(file.Result); bytes.Contains(data, b.copyPath) || strings.HasPrefix(file.Result.Target, string(b.copyPath)) {
			flags = append(flags, "holds the path of the session's copy, which will not last")
		}
	}
	return flags
}

// installScriptFlag is for the project's own files. The scripts of installed packages show in the lockfile.
func (b *reviewBuilder) installScriptFlag(c *Change) string {
	if c.Fold != "" || !c.file.Path.Below(b.session.Workspace.Root) {
		return ""
	}
	before := c.Before()
	if c.from != nil && c.from.Path.Base() != c.file.Path.Base() {
		before = tree.Node{} // Under its old name the file did nothing.
	}
	return risk.InstallScript(c.file.Path, before, c.After())
}

// takeBackFlag says how a change takes back the user's work, or returns "". A folded change gets no flag. Nor does
// a conflict, whose version always lacks the user's edits, unless its base is unknown.
func (b *reviewBuilder) takeBackFlag(c *Change) string {
	if b.takeBacks == nil || c.Fold != "" {
		return ""
	}
	if c.Conflict != "" {
		pair, move := head.FindPair(b.survey.Pairs, c.file.Path), c.file.Move
		isBaseUnknown := pair != nil && pair.Unknown
		if isRenameUnclear := move != nil && move.IsBaseUnclear; !isBaseUnknown && !isRenameUnclear {
			return ""
		}
	}
	flag := cmp.Or(b.survey.ForkFlag(c.file), b.takeBacks.Flag(c.file, c.file.Result))
	if flag == "" && c.from != nil {
		// A rename must keep the user's lines, and must not bring back a name that the user has removed.
		flag = b.takeBacks.Flag(c.from, c.file.Result)
	}
	return flag
}

func (b *reviewBuilder) flagMassDeletion(changes []*Change) {
	var deleted []*Change
	for _, c := range changes {
		isNoise := c.Fold != "" || c.Scratch
		if c.Status == Deleted && c.repo == nil && !isNoise {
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

func (b *reviewBuilder) section(c *Change) Section {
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
	case !c.file.Path.In(b.session.Workspace.Root):
		return SectionOutside
	}
	return SectionEdit
}
