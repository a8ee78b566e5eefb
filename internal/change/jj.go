package change

import (
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// keepUsersJujutsuState leaves a jj workspace at the user's operation if both sides have run jj there.
//
// Every jj command may rewrite the files in .jj/working_copy, which do not merge, and replace the head
// of the operation log. If the session's head landed beside the user's, jj would find the working copy
// stale. So both stay as the user has them. The next jj command takes in the files and the git refs
// that have landed, as it does after any other program has changed them.
func (s *structure) keepUsersJujutsuState() {
	for i := range s.all {
		c := &s.all[i]
		top, isCheckout := strings.CutSuffix(string(c.Path), "/.jj/working_copy/checkout")
		changedOnBothSides := c.Conflict != "" || c.Result != c.Head
		bothRanIt := c.Head.Exists() && c.Live.Exists() && changedOnBothSides
		if !isCheckout || s.verdicts[i] != pending || !bothRanIt {
			continue
		}
		for _, dir := range []string{"/.jj/working_copy", "/.jj/repo/op_heads"} {
			s.leaveAlone(tree.Path(top + dir))
		}
	}
}

// leaveAlone makes a commit write nothing below dir.
func (s *structure) leaveAlone(dir tree.Path) {
	from, _ := s.find(dir)
	for i := from; i < len(s.all) && s.all[i].Path.In(dir); i++ {
		if s.verdicts[i] == pending {
			s.verdicts[i] = nothingToDo
		}
	}
}
