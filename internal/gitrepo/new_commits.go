package gitrepo

import (
	"context"
	"maps"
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
	sessionHasRepo := isRepo(pl.Head, pl.Dir) || pl.movedAway()
	if pl.Undo || !sessionHasRepo {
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
