package gitrepo

import (
	"cmp"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// adoptedChanges returns what a session that was found at one commit has gained by adopting another, which has left it
// at own. If it has merged the two, its files keep the edits of found.
func (p *placer) adoptedChanges(found, adopted, own oid) map[string]fileChange {
	fork := p.objects.mergeBase(found, adopted)
	from, start, to := p.drafts.treeOf(fork), p.drafts.treeOf(found), p.drafts.treeOf(adopted)
	changes := p.drafts.compare(from, to)
	if fork == found {
		return changes
	}
	merged, clashes := p.drafts.mergeTrees(from, start, to)
	if len(clashes) > 0 {
		return changes
	}
	toMerged := p.drafts.compare(start, merged)
	if p.objects.isInHistory(own, found) {
		return toMerged
	}
	// The bases go by the names that found has, so an edit to a file that it has renamed belongs to the new one.
	maps.DeleteFunc(changes, func(path string, c fileChange) bool {
		return c.before.id != "" && p.drafts.lookUp(start, path).id == ""
	})
	for path, c := range toMerged {
		changes[path] = cmp.Or(changes[path], c)
	}
	return changes
}

// changesSinceFork is adoptedChanges for a commit that is not on the session's branch. The bases need not have the edits of
// the commit at which the session was found, since it may have switched to that commit's branch.
func (p *placer) changesSinceFork(adopted, own oid) map[string]fileChange {
	return p.adoptedChanges(p.objects.mergeBase(p.baseCommit(), adopted), adopted, own)
}

// underFoundNames returns changes with each file under the name at which the session found it. That is another one than
// in the adopted commit if the user had renamed the file without a commit, and the session has committed that since.
func (p *placer) underFoundNames(changes map[string]fileChange, adopted oid, top tree.Path) map[string]fileChange {
	wasFound := func(path string) bool {
		n, err := p.Base.Stat(top.Join(path))
		return err == nil && n.Exists()
	}
	isMissingEdit := func(path string) bool { return changes[path].before.regular() && !wasFound(path) }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(changes)), isMissingEdit) {
		return changes
	}
	named := maps.Clone(changes)
	for from, to := range p.drafts.findRenames(p.drafts.compare(p.drafts.treeOf(adopted), p.drafts.treeOf(p.own.to)), isMissingEdit) {
		if _, isChanged := changes[to]; isMissingEdit(from) && wasFound(to) && !isChanged {
			named[to] = changes[from]
			delete(named, from)
		}
	}
	return named
}

// adoptedFiles describes the files that an adopted commit changes.
func (p *placer) adoptedFiles(changes map[string]fileChange, adopted oid, top tree.Path) map[string]AdoptedFile {
	files, users := map[string]AdoptedFile{}, p.live.index(p.worktree)
	for path, c := range p.underFoundNames(changes, adopted, top) {
		real, err := p.Live.Stat(top.Join(path))
		p.fail(err)
		stored, readable := p.nodeOf(c.after)
		isStaged := users.holds(path, c.after) && c.after.id != ""
		vouched := isStaged && users[path][0].vouchesFor(real.Entry, p.live.stat(p.worktree+"index").Mtime)
		if readable || vouched {
			earlier, _ := p.nodeOf(c.before) // A version that cannot be read is no text, and proves nothing.
			files[path] = AdoptedFile{Stored: stored, Earlier: earlier, IsReal: vouched || p.isStoredAs(real, c.after)}
		}
	}
	return files
}

// spareLaterBases takes out of files those that none of steps has written, and whose base has come after them all. Such a file
// went on showing the user's versions, so the session has built on the one that it was shown, and not on the adopted one.
func (p *placer) spareLaterBases(files map[string]AdoptedFile, steps []integration, top tree.Path) {
	if len(steps) == 0 {
		return
	}
	later := map[string]bool{}
	for path := range files {
		if file, isWritten := p.File(top.Join(path)); isWritten && file.Base.Ctime >= steps[len(steps)-1].earliest {
			later[path] = true
		}
	}
	for _, step := range steps {
		if len(later) == 0 || !p.objects.hasCommit(step.from) || !p.objects.hasCommit(step.to) {
			return
		}
		for path := range p.objects.changesBetween(step.from, step.to) {
			delete(later, path)
		}
	}
	maps.DeleteFunc(files, func(path string, _ AdoptedFile) bool { return later[path] })
}

// isStoredAs reports whether git would store a real file as v.
func (p *placer) isStoredAs(real tree.Node, v fileVersion) bool {
	if modeOf(real) != v.mode || real.IsDir() {
		return false
	}
	stored := p.drafts.read(v.id)
	content, readable := asCommitted(real, stored)
	return readable && slices.Equal(content, stored)
}
