package gitrepo

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxMetadata bounds an index, reflog or packed-refs file. An index of that size lists some ten
// million files.
const maxMetadata = 1 << 30

// A repoView reads one version of the repository: the base, the session's or the real one. Its methods
// take paths relative to the common directory, and record their errors in the comparison.
type repoView struct {
	repo    *comparison
	tree    tree.Reader
	packed  map[string]refValue
	indexes map[string]index
	// reftableHead is the main worktree's HEAD, once loadReftable has read it from a reftable.
	reftableHead refValue
}

func newRepoView(repo *comparison, t tree.Reader) *repoView {
	return &repoView{repo: repo, tree: t, indexes: map[string]index{}}
}

func (view *repoView) stat(rel string) tree.Node {
	if view.repo.err != nil {
		return tree.Node{}
	}
	n, err := view.tree.Stat(view.repo.Dir.Join(rel))
	view.repo.fail(err)
	return n
}

func (view *repoView) list(rel string) []string {
	names, err := view.tree.List(view.repo.Dir.Join(rel))
	view.repo.fail(err)
	return names
}

// walk visits everything below rel.
func (view *repoView) walk(rel string, visit func(rel string, n tree.Node)) {
	view.repo.fail(tree.Walk(view.tree, view.repo.Dir.Join(rel), func(p tree.Path, n tree.Node) error {
		visit(p.Rel(view.repo.Dir), n)
		return view.repo.err
	}))
}

// read returns a file's bytes, and nothing for a directory or an absent path.
func (view *repoView) read(rel string) []byte {
	n := view.stat(rel)
	switch {
	case !n.Exists() || n.IsDir():
		return nil
	case n.Kind != tree.File && rel == "config":
		return nil
	case n.Kind != tree.File:
		view.repo.fail(unmergeableError(fmt.Sprintf("%s is a %s", rel, n.Kind)))
		return nil
	case n.Size > maxMetadata:
		view.repo.fail(unmergeableError(fmt.Sprintf("%s is larger than %s", rel, text.Size(maxMetadata))))
		return nil
	}
	data, err := n.Bytes()
	if errors.Is(err, tree.ErrNoContent) {
		// The user's git may have been rewriting HEAD just as its base was recorded. If the session has
		// left HEAD alone, the real one is as good as a base that was recorded a moment later.
		_, class := classify(rel)
		followsUser := class == headRef && !view.repo.changed[rel]
		if live := view.repo.live.stat(rel); followsUser || n.Unmodified(live.Entry) {
			data, err = live.Bytes()
		} else {
			err = conflictError(fmt.Sprintf("you and the session both changed %s, and its earlier version is not known", rel))
		}
	}
	view.repo.fail(err)
	return data
}

// lines returns a file's lines, each with its newline.
func (view *repoView) lines(rel string) []string {
	lines := slices.Collect(strings.Lines(string(view.read(rel))))
	if last := len(lines) - 1; last >= 0 && !strings.HasSuffix(lines[last], "\n") {
		lines[last] += "\n"
	}
	return lines
}

// sameAs reports whether two views are known to have the same content at rel.
func (view *repoView) sameAs(other *repoView, rel string) bool {
	a, b := view.stat(rel), other.stat(rel)
	if a.Unmodified(b.Entry) {
		return true
	}
	same, err := tree.SameContent(a, b)
	if !errors.Is(err, tree.ErrNoContent) {
		view.repo.fail(err)
	}
	return same
}

// looseRef returns the value in a ref's own file, or "" if it has none.
func (view *repoView) looseRef(name string) refValue {
	if name == "HEAD" && view.reftableHead != "" {
		return view.reftableHead
	}
	if name == "refs/heads" {
		return "" // With a reftable, this path is a file that keeps older versions of git out.
	}
	content := strings.TrimSpace(string(view.read(name)))
	if target, ok := strings.CutPrefix(content, "ref:"); ok {
		if target = strings.TrimSpace(target); target == invalidBranch || validRef(target) {
			return symbolicRef(target)
		}
	} else if content == "" || view.repo.format.valid(content) {
		return refValue(content)
	}
	view.repo.fail(unmergeableError(name + " is not a valid ref"))
	return ""
}

func (view *repoView) packedRefs() map[string]refValue {
	if view.packed != nil {
		return view.packed
	}
	view.packed = map[string]refValue{}
	for line := range strings.Lines(string(view.read("packed-refs"))) {
		if line[0] == '#' || line[0] == '^' {
			continue
		}
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if !view.repo.format.valid(id) || !validRef(name) {
			view.repo.fail(unmergeableError("packed-refs is damaged"))
			break
		}
		view.packed[name] = refValue(id)
	}
	delete(view.packed, usersHeadRef) // A gc in the session packs this ref too.
	return view.packed
}

func (view *repoView) ref(name string) refValue {
	if v := view.looseRef(name); v != "" {
		return v
	}
	return view.packedRefs()[name]
}

// refs returns every ref that the worktrees share.
func (view *repoView) refs() map[string]refValue {
	all := map[string]refValue{}
	maps.Copy(all, view.packedRefs())
	view.walk("refs", func(name string, n tree.Node) {
		if _, c := classify(name); c == looseRef && !n.IsDir() && validRef(name) {
			if v := view.looseRef(name); v != "" {
				all[name] = v
			}
		}
	})
	return all
}

// index returns a worktree's index, without the marks that MarkHiddenInIndex made.
func (view *repoView) index(worktree string) index {
	if x, ok := view.indexes[worktree]; ok {
		return x
	}
	var entries []indexEntry
	if data := view.read(worktree + "index"); data != nil {
		var err error
		entries, err = parseIndex(data, view.repo.format)
		if errors.Is(err, errSplitOrSparse) && view.repo.objects.openRepo() != nil {
			entries, err = view.repo.objects.openRepo().expandIndex(data, view.tree, view.repo.Dir.Join(strings.TrimSuffix(worktree, "/")))
		}
		if errors.Is(err, errBadIndex) {
			err = unmergeableError(err.Error())
		}
		view.repo.fail(err)
	}
	if view != view.repo.live {
		clearHiddenMarks(view.repo, entries, worktree)
	}
	view.indexes[worktree] = indexOf(entries)
	return view.indexes[worktree]
}

// unfinishedOperation names the operation that a worktree is in the middle of, or returns "".
func (view *repoView) unfinishedOperation(worktree string) string {
	for _, marker := range [...]struct{ path, name string }{
		{"rebase-merge", "rebase"}, {"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick or revert"}, {"BISECT_LOG", "bisect"},
	} {
		if view.stat(worktree + marker.path).Exists() {
			return marker.name
		}
	}
	return ""
}

// branchesInOperation returns the branches that a worktree's rebase or bisect will move or return to.
// HEAD is detached meanwhile, but git counts them as checked out.
func (view *repoView) branchesInOperation(worktree string) []string {
	var branches []string
	for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"} {
		branches = append(branches, strings.Fields(string(view.read(worktree+file)))...)
	}
	if start := strings.TrimSpace(string(view.read(worktree + "BISECT_START"))); start != "" {
		branches = append(branches, branchPrefix+start)
	}
	return slices.DeleteFunc(branches, func(name string) bool { return !validRef(name) })
}

func (view *repoView) boundaries() boundaries {
	return view.repo.format.parseBoundaries(view.read("shallow"))
}

// worktrees returns "" for the main worktree, and "worktrees/NAME/" for each linked one.
func (view *repoView) worktrees() []string {
	worktrees := []string{""}
	for _, name := range view.list("worktrees") {
		worktrees = append(worktrees, "worktrees/"+name+"/")
	}
	return worktrees
}

// packedValue returns a ref's value in packed-refs, even if packedRefs leaves that ref out.
func (view *repoView) packedValue(name string) refValue {
	return refValue(findInPacked(view.read("packed-refs"), name))
}
