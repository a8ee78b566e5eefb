package gitrepo

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// NewCommits stands for the commits that a Change brings: those that the real repository's refs, HEADs and
// stashes will reach, and do not reach now. Git runs only when a method is called. The methods are safe
// for concurrent use, and work for as long as Sides.TempDir exists.
type NewCommits struct {
	// WorkTree is the directory that the paths in the commits start from. For a bare repository it is the
	// repository itself.
	WorkTree tree.Path

	repo *tempRepo
	// tips are in the order of tipRank.
	tips []tip
	// known holds what the real repository points to now.
	known []oid
}

// A tip is something that gets a new value: a ref, a detached HEAD or an entry of the stash.
type tip struct {
	// name is the path of the ref or the HEAD in the common directory. All stashes are called stashRef.
	name string
	id   oid
}

func (t tip) isRemote() bool { return strings.HasPrefix(t.name, remotePrefix) }

// label names the tip as people do.
func (t tip) label() string {
	switch worktree, class := classify(t.name); {
	case class == headRef && worktree != "":
		return "detached HEAD of worktree " + worktreeName(worktree)
	case class == headRef:
		return "detached HEAD"
	case t.name == stashRef:
		return "stash"
	}
	return refLabel(t.name)
}

// tipRank orders tips by how well they say where a commit was made. A branch says it best.
func tipRank(t tip) int {
	switch {
	case strings.HasPrefix(t.name, branchPrefix):
		return 0
	case t.isRemote():
		return 2
	case t.name == stashRef:
		return 4
	case strings.HasPrefix(t.name, "refs/"):
		return 3
	}
	return 1
}

// newCommits returns nil if the plan points nothing at an object that is new to the real refs. It reads
// the tips from the planned edits, so a commit that any step has rewritten shows as it will land.
func (pl *planner) newCommits() *NewCommits {
	if pl.Undo || !isRepo(pl.Head, pl.Dir) {
		return nil
	}
	// The plan may have ended in a conflict, after which its own comparison reads nothing.
	finder := &tipFinder{comparison: newComparison(pl.ctx, pl.Sides), values: map[string]oid{}}
	finder.objects.git = pl.objects.git
	if pl.copiesRefs || pl.err != nil {
		finder.readSession()
	}
	if pl.err == nil {
		finder.readEdits(pl.edits.byPath)
	}
	tips := finder.tips()
	if len(tips) == 0 {
		return nil
	}
	known := finder.realValues()
	tips = slices.DeleteFunc(tips, func(t tip) bool { return known[t.id] })
	if len(tips) == 0 || finder.objects.openRepo() == nil {
		return nil
	}
	return &NewCommits{WorkTree: workTreeOf(pl.Sides, finder.head), repo: finder.objects.git, tips: tips, known: slices.Collect(maps.Keys(known))}
}

// A tipFinder collects the values that refs, HEADs and the stash will have. It passes over what is
// damaged, so that one bad file cannot hide the commits of the other refs.
type tipFinder struct {
	*comparison
	values  map[string]oid
	stashes []oid
}

// tolerate runs read, and forgets its error.
func (f *tipFinder) tolerate(read func()) {
	read()
	f.err = nil
}

// readSession takes the values that the session has given to refs, HEADs and the stash.
func (f *tipFinder) readSession() {
	f.tolerate(func() {
		if f.head.hasReftable() {
			f.head.loadReftable()
			f.changed["packed-refs"], f.values["HEAD"] = true, f.head.reftableHead.id()
			f.stashes = f.head.reftableStashes()
		}
	})
	f.tolerate(func() {
		if f.changed["packed-refs"] {
			for name, v := range f.head.packedRefs() {
				if !f.head.stat(name).Exists() {
					f.values[name] = v.id()
				}
			}
		}
	})
	for _, name := range slices.Concat(f.byClass[looseRef], f.byClass[headRef]) {
		f.tolerate(func() {
			if id := f.head.looseRef(name).id(); id != "" {
				f.values[name] = id
			}
		})
	}
	for _, worktree := range f.changedWorktrees[1:] {
		f.tolerate(func() {
			if id := f.head.linkedReftableHead(worktree); id != "" {
				f.values[worktree+"HEAD"] = id
			}
		})
	}
	if f.changed["logs/"+stashRef] {
		f.tolerate(func() { f.stashes = f.stashesIn(f.head.read("logs/" + stashRef)) })
	}
}

// readEdits takes the values that edits write.
func (f *tipFinder) readEdits(edits map[tree.Path]tree.Edit) {
	for p, e := range edits {
		rel := p.Rel(f.Dir)
		_, class := classify(rel)
		holdsTips := class == looseRef || class == headRef || rel == "logs/"+stashRef
		if !holdsTips || e.New.Kind != tree.File || e.New.Size > maxMetadata {
			continue
		}
		data, err := e.New.Bytes()
		if err != nil {
			continue
		}
		if class == reflog {
			f.stashes = f.stashesIn(data)
		} else if value := strings.TrimSpace(string(data)); f.format.valid(value) {
			f.values[rel] = oid(value)
		}
	}
}

func (f *tipFinder) stashesIn(log []byte) (stashes []oid) {
	for line := range strings.Lines(string(log)) {
		if _, id := f.format.parseLogEntry(line); id != "" {
			stashes = append(stashes, id)
		}
	}
	return stashes
}

func (f *tipFinder) tips() (tips []tip) {
	for _, id := range f.stashes {
		if id != f.values[stashRef] {
			tips = append(tips, tip{stashRef, id})
		}
	}
	for name, id := range f.values {
		if id != "" {
			tips = append(tips, tip{name, id})
		}
	}
	slices.SortStableFunc(tips, func(a, b tip) int { return cmp.Or(tipRank(a)-tipRank(b), strings.Compare(a.name, b.name)) })
	return tips
}

// realValues returns the objects that the real repository's refs, HEADs and stashes point to.
func (f *tipFinder) realValues() map[oid]bool {
	known := map[oid]bool{}
	var stashes []oid
	f.tolerate(func() {
		if stashes = f.stashesIn(f.live.read("logs/" + stashRef)); f.live.hasReftable() {
			f.live.loadReftable()
			stashes = f.live.reftableStashes()
		}
	})
	for _, id := range stashes {
		known[id] = true
	}
	f.tolerate(func() {
		for _, v := range f.live.refs() {
			known[v.id()] = true
		}
	})
	f.tolerate(func() {
		known[f.live.looseRef("HEAD").id()] = true
		for _, name := range f.live.list("worktrees") {
			known[f.live.looseRef("worktrees/"+name+"/HEAD").id()] = true
			known[f.live.linkedReftableHead("worktrees/"+name+"/")] = true
		}
	})
	delete(known, "")
	return known
}

// linkedReftableHead returns the detached HEAD in a linked worktree's own reftable, or "".
func (view *repoView) linkedReftableHead(worktree string) oid {
	if !view.stat(worktree + reftableList).Exists() {
		return ""
	}
	repo := view.repo
	linked := newComparison(repo.ctx, Sides{Dir: repo.Dir.Join(strings.TrimSuffix(worktree, "/")), Base: view.tree, Head: view.tree, Live: view.tree, TempDir: repo.TempDir})
	linked.format, linked.objects.git = repo.format, repo.objects.openRepo()
	linked.head.loadReftable()
	return linked.head.reftableHead.id()
}

// reftableStashes lists the entries of the stash, oldest first, once loadReftable has read the refs.
func (view *repoView) reftableStashes() (stashes []oid) {
	if view.packedRefs()[stashRef] == "" {
		return nil
	}
	tables := view.copyReftable()
	if tables == nil {
		return nil
	}
	out, err := tables.run("", "rev-list", "--walk-reflogs", stashRef, "--")
	view.repo.fail(err)
	for id := range strings.FieldsSeq(out) {
		stashes = append(stashes, oid(id))
	}
	slices.Reverse(stashes)
	return stashes
}

// workTreeOf returns NewCommits.WorkTree. A submodule's configuration says where its work tree is.
func workTreeOf(sides Sides, session *repoView) tree.Path {
	if sides.Dir.Base() == ".git" {
		return sides.Dir.Dir()
	}
	for line := range strings.Lines(string(session.read("config"))) {
		if top, ok := workTreeSetting(line); ok {
			return absoluteFrom(sides.Dir, top)
		}
	}
	return sides.Dir
}

// absoluteFrom returns the clean path that p means in the directory dir. It follows no symlink.
func absoluteFrom(dir tree.Path, p string) tree.Path {
	if filepath.IsAbs(p) {
		return tree.Path(filepath.Clean(p))
	}
	return tree.Path(filepath.Join(string(dir), p))
}

// git returns the temporary repository, with commands that end when ctx does.
func (n *NewCommits) git(ctx context.Context) *tempRepo {
	return &tempRepo{ctx: ctx, dir: n.repo.dir, format: n.repo.format}
}

// revisions returns the input for rev-list that selects the new commits of wanted, without those of unwanted.
func (n *NewCommits) revisions(wanted, unwanted []tip) string {
	var input strings.Builder
	// Of commits with one date, git lists the first tip's as the newest. So branches come to be read first.
	for _, t := range slices.Backward(wanted) {
		input.WriteString(string(t.id) + "\n")
	}
	for _, t := range unwanted {
		input.WriteString("^" + string(t.id) + "\n")
	}
	return input.String() + exclusionLines(n.known)
}
