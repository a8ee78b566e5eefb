package gitrepo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// liveWorktrees returns "" for the main worktree, and "worktrees/NAME/" for each linked one.
func (r *review) liveWorktrees() []string {
	worktrees := []string{""}
	for _, name := range r.live.list("worktrees") {
		worktrees = append(worktrees, "worktrees/"+name+"/")
	}
	return worktrees
}

// describeWorktree names a worktree in a note.
func describeWorktree(worktree string) string {
	if worktree == "" {
		return "the main worktree"
	}
	return "worktree " + checkout{worktree: worktree}.name()
}

// operatedBranches returns the branches that a worktree's rebase or bisect will move or return to.
// HEAD is detached meanwhile, but git counts them as checked out.
func (s *side) operatedBranches(worktree string) []string {
	var branches []string
	for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"} {
		branches = append(branches, strings.Fields(string(s.read(worktree+file)))...)
	}
	if start := strings.TrimSpace(string(s.read(worktree + "BISECT_START"))); start != "" {
		branches = append(branches, branchPrefix+start)
	}
	return slices.DeleteFunc(branches, func(name string) bool { return !validRef(name) })
}

// usesBranch reports whether a real worktree has a branch checked out, or is rebasing or bisecting it.
func (r *review) usesBranch(worktree, branch string) bool {
	return r.live.loose(worktree+"HEAD") == value("ref: "+branch) || slices.Contains(r.live.operatedBranches(worktree), branch)
}

func (r *review) isCheckedOut(branch string) bool {
	return slices.ContainsFunc(r.liveWorktrees(), func(worktree string) bool { return r.usesBranch(worktree, branch) })
}

// checkedOutElsewhere finds the branches that the session moved or deleted without the worktree that
// has them checked out. That worktree's index and files would stay behind, and its next commit would
// take back the move. The result maps each such branch to its worktree.
func (r *review) checkedOutElsewhere(moves map[string]move, checkouts []checkout) map[string]string {
	if len(moves) == 0 {
		return nil
	}
	worktrees := r.liveWorktrees()
	alone := len(worktrees) == 1 && len(checkouts) == 1
	found := map[string]string{}
	for _, worktree := range worktrees {
		c := checkoutOf(checkouts, worktree)
		if r.isBare(worktree) || r.removes(c) {
			continue
		}
		branch, _ := r.live.loose(worktree + "HEAD").target()
		if m, moved := moves[branch]; moved && !alone && !r.movedIn(c, branch, m) {
			found[branch] = worktree
		}
		if r.keeps(worktree) && r.operates(worktree) {
			continue
		}
		for _, branch := range r.live.operatedBranches(worktree) {
			found[branch] = worktree
		}
	}
	return found
}

// checkoutOf returns what the session did in a worktree, which may be nothing.
func checkoutOf(checkouts []checkout, worktree string) checkout {
	if i := slices.IndexFunc(checkouts, func(c checkout) bool { return c.worktree == worktree }); i >= 0 {
		return checkouts[i]
	}
	return checkout{worktree: worktree}
}

// isBare reports whether worktree stands for the HEAD of a bare repository, which has no files.
func (r *review) isBare(worktree string) bool {
	return worktree == "" && slices.ContainsFunc(r.live.lines("config"), func(line string) bool {
		return strings.EqualFold(strings.Join(strings.Fields(line), ""), "bare=true")
	})
}

// movedIn reports whether the session made its move of a branch in the worktree of c, or took that
// worktree off the branch.
func (r *review) movedIn(c checkout, branch string, m move) bool {
	onBranch := value("ref: " + branch)
	if c.head.from == onBranch && c.head.to != onBranch {
		return c.head.to != ""
	}
	log := c.worktree + "logs/HEAD"
	if r.changed[log] {
		earlier, later, tip := r.base, r.head, m.to.id()
		if r.Undo {
			earlier, later, tip = r.head, r.base, m.from.id()
		}
		for _, line := range without(later.lines(log), earlier.lines(log), itself) {
			if _, to := r.logIDs(line); to == tip {
				return true
			}
		}
	}
	// Reflogs may be turned off or expired. A commit, a merge and a reset leave other traces.
	leftTraces := r.changed[c.worktree+"COMMIT_EDITMSG"] || r.changed[c.worktree+"ORIG_HEAD"]
	return c.head.to == onBranch && (leftTraces || len(c.staged) > 0)
}

// otherUserOf finds a worktree that will still have the branch to which the session switched in c.
// Git lets only one have it, since a commit in either would move it under the other.
func (r *review) otherUserOf(c checkout, checkouts []checkout) (worktree string, found bool) {
	branch, ok := c.head.to.target()
	if !ok {
		return "", false
	}
	for _, worktree := range r.liveWorktrees() {
		other := checkoutOf(checkouts, worktree)
		if worktree == c.worktree || r.isBare(worktree) || r.removes(other) {
			continue
		}
		switchesAway := other.head.to != "" && other.head.to != other.head.from
		if !switchesAway && r.usesBranch(worktree, branch) {
			return worktree, true
		}
	}
	return "", false
}

// removes reports whether the session's removal of a linked worktree is to land.
func (r *review) removes(c checkout) bool {
	return c.head.from != "" && c.head.to == "" && !r.filesStay(c.worktree)
}

// filesStay reports whether a linked worktree's directory exists, and the session has not removed it.
// Git prunes a worktree whose directory it cannot find, and a session does not see what its policy
// hides, what is under /run, or what was mounted later.
func (s Sides) filesStay(worktree string) bool {
	if worktree == "" {
		return false
	}
	pointer := s.recordedPointer(s.Live, worktree)
	if pointer == "" {
		return false
	}
	if !filepath.IsAbs(pointer) {
		pointer = filepath.Join(string(s.Dir), worktree, pointer)
	}
	if _, err := os.Lstat(pointer); err != nil {
		return !tree.Missing(err)
	}
	p := cmp.Or(resolve("/", filepath.Dir(pointer)), tree.Path(pointer).Dir()).Join(filepath.Base(pointer))
	before, baseErr := s.Base.Stat(p)
	after, headErr := s.Head.Stat(p)
	if baseErr != nil || headErr != nil {
		return true
	}
	return after.Exists() || !before.Exists()
}

// recordedPointer returns where one side says that a linked worktree's ".git" file is, or "".
func (s Sides) recordedPointer(side tree.Reader, worktree string) string {
	n, err := side.Stat(s.Dir.Join(worktree + "gitdir"))
	if err != nil || n.Kind != tree.File || n.Size > unix.PathMax {
		return ""
	}
	data, err := n.Bytes()
	if err != nil {
		return ""
	}
	return strings.TrimRight(string(data), "\r\n")
}

// wronglyPruned reports whether the session removed git's record of a worktree whose files stay.
// Nothing of that removal lands.
func (s Sides) wronglyPruned(worktree string) bool {
	if worktree == "" {
		return false
	}
	head, err := s.Head.Stat(s.Dir.Join(worktree + "HEAD"))
	return err == nil && !head.Exists() && isRepo(s.Head, s.Dir) && s.filesStay(worktree)
}

// checkNameNotReused refuses a worktree that the session added under the name of one that it had
// wrongly pruned, since it would replace that one's HEAD and index.
func (r *review) checkNameNotReused(worktree string) {
	if !r.changed[worktree+"gitdir"] || !r.keeps(worktree) {
		return
	}
	pointer := r.recordedPointer(r.Live, worktree)
	if pointer != r.recordedPointer(r.Head, worktree) && r.filesStay(worktree) {
		r.refuse("the session gave the name of your worktree at %s to another", filepath.Dir(pointer))
	}
}
