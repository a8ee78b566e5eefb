package gitrepo

import (
	"maps"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Squash is one commit on the user's branch, of what lands in their work tree.
type Squash struct {
	// Top is the work tree's top directory.
	Top     tree.Path
	Message string
	// Edits lead from the real files to the versions that land. The commit has only that difference, and
	// none of the user's uncommitted work in the same files.
	Edits []tree.Edit
	// Present has the session's version, as New, of each file whose change the real file has already. The
	// commit takes those that the session has committed.
	Present []tree.Edit
}

// A squasher collects the files of a Squash, each as it was and as it becomes.
type squasher struct {
	*placer
	builder *branchBuilder
	config  userConfig
	// committed holds the files of the user's commit.
	committed     map[string]fileVersion
	before, after map[string]fileVersion
}

// squash plans the Landing's Squash, if it has one.
func (p *placer) squash() {
	request := p.Landing.Squash
	if request == nil {
		return
	}
	if p.live.hasReftable() {
		p.fail(unmergeableError("its refs are in a reftable"))
	}
	ref, parent := p.usersRef(), resolveRef(p.usersHead, p.live.ref)
	p.checkMayMove(ref)
	if lost := p.commitLostBySwitch(*p.own, parent); lost != "" {
		p.refuse("the session has switched to a branch without your commit %s, which a squash would revert; merge yours into it first", p.drafts.describeCommit(lost))
	}
	s := &squasher{
		placer: p, builder: p.newBranchBuilder(), committed: p.objects.filesOf(parent),
		before: map[string]fileVersion{}, after: map[string]fileVersion{},
	}
	config, err := readUserConfig(p.ctx, p.Landing.GitDir)
	p.fail(err)
	s.config, s.builder.committed = config, s.builder.committedFiles(*p.own)
	s.addEdits(request)
	s.addPresent(request)
	s.addIndexOnly(request.Top)
	// The hashing has lent git more objects, which a reader that is already running would not find.
	p.drafts.close()
	root := p.drafts.treeOf(parent)
	base, _ := p.drafts.edit(root, s.before)
	landed, _ := p.drafts.edit(root, s.after)
	merged, clashes := p.drafts.mergeTrees(base, root, landed)
	if len(clashes) > 0 {
		p.refuse("the session's changes to %s cannot be committed without your uncommitted ones; commit yours first", joinNames(clashes))
	}
	p.placed = &placement{ref: ref, from: parent, to: parent, reason: "wouldbe commit --squash: " + subjectOf(request.Message)}
	if merged == root {
		p.report.note("%s gets no commit, because nothing that git tracks changes", targetLabel(ref))
	} else if p.err == nil {
		if p.placed.index, clashes = p.indexAfter(parent, merged, func(string) bool { return false }); len(clashes) > 0 {
			p.refuse("what you have staged clashes with the session's work in %s; commit or unstage it first", joinNames(clashes))
		}
		p.placed.to = s.builder.storeCommit(p.Landing.GitDir, p.drafts.keepRoot(merged), parent, request.Message)
		p.report.note("%s gets one commit, of %s", targetLabel(ref), count(len(p.drafts.compare(root, merged)), "file"))
		if foreign := s.commitFromOtherBranch(ref, parent); foreign != "" {
			p.report.note("it includes the changes of commit %s, which the session took in from another branch", p.drafts.describeCommit(foreign))
		}
	}
	p.placed.index = p.withSessionsSparseBits(p.placed.index)
	// The squash stands for the tip alone, since it holds more than any earlier commit.
	if p.own.to != p.own.from && p.own.to != "" {
		p.replayedAs[p.own.to] = ""
		if p.placed.to != parent {
			p.replayedAs[p.own.to] = p.placed.to
		}
	}
	p.takeOver(ref)
}

// commitFromOtherBranch returns a commit of another branch that the session has pulled, merged or switched to, or "".
func (s *squasher) commitFromOtherBranch(ref string, parent oid) oid {
	found, switched := s.foundAt(), s.own.head.from != s.own.head.to
	isOtherBranch := switched && found != "" && found != s.own.from
	if isOtherBranch && !s.objects.isInHistory(parent, found) {
		return found
	}
	return s.foreignCommit(s.planRebase(ref), found)
}

// addEdits adds the files that land and that git would track.
func (s *squasher) addEdits(request *Squash) {
	landing, _ := s.builder.trackableFiles(*s.own, request.Top, request.Edits, s.committed, s.config)
	index, indexTime := s.live.index(s.worktree), s.live.stat(s.worktree+"index").Mtime
	unhashed := map[string]tree.Node{}
	var uncommitted []string
	for _, e := range request.Edits {
		rel := e.Path.Rel(request.Top)
		if _, tracked := landing[rel]; !tracked {
			continue
		}
		_, sessionCommitted := s.builder.committed[rel]
		isUsersNewFile := modeOf(e.Old) != 0 && s.committed[rel].id == ""
		switch entries := index[rel]; {
		case isUsersNewFile && !sessionCommitted:
			delete(landing, rel)
			if e.New.Exists() {
				uncommitted = append(uncommitted, rel)
			}
		case isUsersNewFile, modeOf(e.Old) == 0 && s.committed[rel].mode != modeGitlink:
			s.before[rel] = fileVersion{}
		case hasContent(entries) && entries[0].vouchesFor(e.Old.Entry, indexTime):
			s.before[rel] = entries[0].fileVersion
		case modeOf(e.Old) != 0:
			unhashed[rel] = e.Old
		}
	}
	maps.Copy(s.before, s.hash(request.Top, unhashed))
	maps.Copy(s.after, s.hash(request.Top, landing))
	if len(uncommitted) > 0 {
		s.report.note("the commit leaves out %s, which you have not committed yet", joinNames(uncommitted))
	}
}

// hash returns the versions that git would store for files.
func (s *squasher) hash(top tree.Path, nodes map[string]tree.Node) map[string]fileVersion {
	if len(nodes) == 0 {
		return nil
	}
	files := s.builder.hashFiles(*s.own, top, nodes, s.config)
	s.config.applyFileMode(files, s.committed)
	return files
}

// addPresent adds the changes that the session has committed, and that have landed in the work tree before. It leaves out
// what the user has thrown away since.
func (s *squasher) addPresent(request *Squash) {
	nodes := map[string]tree.Node{}
	for _, e := range request.Present {
		rel := e.Path.Rel(request.Top)
		if _, committed := s.builder.committed[rel]; committed {
			nodes[rel] = e.New
		}
	}
	var withdrawn map[string]staleFile
	if g := s.newRevertGuard(s.worktree); g != nil && len(nodes) > 0 {
		withdrawn = g.withdrawals.withdrawnFiles(s.objects.parentOfNewCommits(s.own.to, nil), s.own.to)
	}
	for rel, v := range s.hash(request.Top, nodes) {
		c := s.builder.committed[rel]
		if v != c.after {
			continue
		}
		s.before[rel], s.after[rel] = c.before, c.after
		if file, isWithdrawn := withdrawn[rel]; isWithdrawn {
			s.after[rel] = file.user
		}
	}
}

// addIndexOnly adds what the session has staged or committed without changing a file: the commit of a
// submodule, the removal of a file that is ignored from now on, and a file that its sparse checkout leaves out.
func (s *squasher) addIndexOnly(top tree.Path) {
	ignore := Ignored(s.Head, top)
	base, head := s.base.index(s.worktree), s.head.index(s.worktree)
	versionIn := func(x index, path string) fileVersion {
		if !hasContent(x[path]) {
			return fileVersion{}
		}
		return x[path][0].fileVersion
	}
	for _, path := range s.own.staged {
		before, after := versionIn(base, path), versionIn(head, path)
		_, ignored := ignore.Top(top.Join(path), false)
		isSubmodule := before.mode == modeGitlink || after.mode == modeGitlink
		isRemovedOnly := ignored && head[path] == nil
		isLeftOut := head.ignoresWorkTree(path) && before != after
		if isSubmodule || isRemovedOnly || isLeftOut {
			s.before[path], s.after[path] = before, after
		}
	}
}
