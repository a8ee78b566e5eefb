package gitrepo

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const reftableList = "reftable/tables.list"

func (view *repoView) hasReftable() bool { return view.stat(reftableList).Exists() }

// copyReftable copies the view's reftable into a temporary repository that can read every object. It
// returns nil after an error.
func (view *repoView) copyReftable() *tempRepo {
	objects := view.repo.objects.openRepo()
	if objects == nil {
		return nil
	}
	tables, err := newTempRepo(view.repo.ctx, view.repo.TempDir, view.repo.format)
	if view.repo.fail(err); err != nil {
		return nil
	}
	config := "[core]\nrepositoryFormatVersion = 1\n[extensions]\nrefStorage = reftable\nobjectFormat = " + string(view.repo.format) + "\n"
	view.repo.fail(tables.write("git/config", []byte(config)))
	view.repo.fail(tables.borrow(objects.dir.Join("git/objects")))
	view.repo.fail(tables.write("git/"+reftableList, view.read(reftableList)))
	for _, name := range strings.Fields(string(view.read(reftableList))) {
		if strings.Contains(name, "/") {
			view.repo.fail(unmergeableError(reftableList + " is damaged"))
			break
		}
		// The content of a table never changes, so it can be copied from any view that still has it.
		for _, from := range []*repoView{view.repo.live, view.repo.head, view} {
			if n := from.stat("reftable/" + name); n.Content != nil {
				view.repo.fail(tables.copy("git/reftable/"+name, n))
				break
			}
		}
	}
	if view.repo.err != nil {
		return nil
	}
	return tables
}

// loadReftable has git list the view's refs. From then on the view returns them as if they were in
// packed-refs.
func (view *repoView) loadReftable() {
	tables := view.copyReftable()
	view.packed = map[string]refValue{}
	if tables == nil {
		return
	}
	out, err := tables.run("", "for-each-ref", "--include-root-refs", "--format=%(refname) %(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)")
	view.repo.fail(err)
	for line := range strings.Lines(out) {
		name, v, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if name == "HEAD" {
			view.reftableHead = refValue(v)
		} else if validRef(name) {
			view.packed[name] = refValue(v)
		}
	}
}

// loadReftables loads the reftables of all three views, and marks the refs and HEAD as changed so that
// they are compared.
func loadReftables(repo *comparison) {
	for _, view := range []*repoView{repo.base, repo.head, repo.live} {
		view.loadReftable()
	}
	repo.changed["packed-refs"], repo.changed["HEAD"] = true, true
}

// onlyCompactedReftable reports whether a session that has moved no ref did no more to the reftable than `git gc`
// does, which merges tables and drops old reflog entries.
func onlyCompactedReftable(repo *comparison) bool {
	for _, rel := range repo.byClass[reftable] {
		if worktree, _ := classify(rel); worktree != "" {
			return false // The HEAD of a linked worktree is in a reftable of its own, which is not read.
		}
	}
	if repo.base.reftableHead == "" || repo.head.reftableHead == "" {
		return false // Git reads a damaged reftable as an empty one.
	}
	before, after := repo.base.reftableLogEntries(), repo.head.reftableLogEntries()
	droppedStash := slices.ContainsFunc(without(before, after, itself), func(entry string) bool { return strings.HasPrefix(entry, stashRef+"@") })
	return repo.err == nil && len(without(after, before, itself)) == 0 && !droppedStash
}

// reftableLogEntries returns a line for each reflog entry in the view's reftable, which starts with REF@.
func (view *repoView) reftableLogEntries() []string {
	tables := view.copyReftable()
	if tables == nil {
		return nil
	}
	out, err := tables.run("", "log", "--walk-reflogs", "--all", "--date=raw", "--format=%gD %H")
	view.repo.fail(err)
	return slices.Collect(strings.Lines(out))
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

// UsesReftable reports whether a real repository keeps its refs, and with them HEAD, in a reftable.
func UsesReftable(gitDirs []tree.Path) bool {
	branch, _ := refValue(readPointer(gitDirs[0].Join("HEAD"))).target()
	return branch == invalidBranch
}
