package gitrepo

import "github.com/wouldbe-cli/wouldbe/tree"

// A FileConflict is a file of the work tree that does not merge when compared as a whole. Its commits may
// still rebase cleanly, as when the user has picked one of them and then gone on from it.
type FileConflict struct {
	// Path is where the file lands. The user has it at LivePath, and the session at HeadPath. All three are
	// relative to the work tree.
	Path, LivePath, HeadPath string
	Live, Head               tree.Node
}

// settleFiles finds the version that the rebase gives to each of the Landing's Conflicts. It passes over a
// file in which either side has uncommitted work, since the rebase says nothing about that work.
func (p *placer) settleFiles(onto, tip oid) {
	users, sessions, rebased := p.drafts.treeOf(onto), p.drafts.treeOf(p.own.to), p.drafts.treeOf(tip)
	p.report.settled = map[string]tree.Node{}
	for _, c := range p.Landing.Conflicts {
		user, session, result := p.drafts.lookUp(users, c.LivePath), p.drafts.lookUp(sessions, c.HeadPath), p.drafts.lookUp(rebased, c.Path)
		if result.id == "" || !p.isStoredAs(c.Live, user) || !p.isStoredAs(c.Head, session) {
			continue
		}
		if n, ok := p.nodeOf(result); ok {
			p.report.settled[c.Path] = n
		}
	}
}
