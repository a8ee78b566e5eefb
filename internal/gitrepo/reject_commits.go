package gitrepo

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A commitCleaner rewrites the session's commits, stashes and tags without what was rejected.
type commitCleaner struct {
	*sessionHistory
	rules  *ruleSet
	report *report

	// replaced maps a commit to the one that takes its place. For a commit that goes, that is what takes its
	// parent's place, which is "" at the root. gone has those commits.
	replaced map[oid]oid
	gone     map[oid]bool
	// fixed has the paths at which a commit's tree differs from its cleaned one, which is in cleanTrees.
	fixed             map[oid][]string
	roots, cleanTrees map[oid]oid
	// usersCommits remembers the answers of usersCommitsIn.
	usersCommits map[oid][]usersCommits
	// dropped calls findDropped when that is first needed.
	dropped func() *droppedCommits

	// paths are those that were cleaned in commits that a ref reaches, and rejectedIn the rejections behind that.
	paths          map[string]bool
	rejectedIn     map[tree.Path]bool
	changedCommits int
	changedStash   bool
	// conflict describes the first thing that could not be done exactly, and remedy what was done instead.
	conflict, remedy string
}

func newCommitCleaner(h *sessionHistory, rules *ruleSet, report *report) *commitCleaner {
	return &commitCleaner{
		sessionHistory: h, rules: rules, report: report, replaced: map[oid]oid{}, gone: map[oid]bool{}, fixed: map[oid][]string{},
		roots: map[oid]oid{}, cleanTrees: map[oid]oid{}, paths: map[string]bool{}, rejectedIn: map[tree.Path]bool{},
		usersCommits: map[oid][]usersCommits{}, dropped: sync.OnceValue(h.findDropped),
	}
}

func (c *commitCleaner) cleanAll() {
	for _, commit := range c.order {
		if c.named[commit] && c.err == nil {
			c.cleanCommit(commit)
		}
	}
}

// inPlaceOf returns the commit that takes the place of one, which is itself unless it was rewritten.
func (c *commitCleaner) inPlaceOf(commit oid) oid {
	if next, ok := c.replaced[commit]; ok {
		return next
	}
	return commit
}

func (c *commitCleaner) rootOf(commit oid) oid {
	if _, known := c.roots[commit]; !known {
		c.roots[commit] = c.treeOf(commit)
	}
	return c.roots[commit]
}

func (c *commitCleaner) cleanRootOf(commit oid) oid {
	if root, ok := c.cleanTrees[commit]; ok {
		return root
	}
	return c.rootOf(commit)
}

// original and cleaned return a file of a commit, before and after the cleaning.
func (c *commitCleaner) original(commit oid, path string) fileVersion {
	return c.lookUp(c.rootOf(commit), path).asFile()
}

func (c *commitCleaner) cleaned(commit oid, path string) fileVersion {
	return c.lookUp(c.cleanRootOf(commit), path).asFile()
}

// leavesOutFile is the remedy for a version from which the rejected lines cannot be taken out.
const leavesOutFile = "unless that is squashed, it lands without its change to that file"

func (c *commitCleaner) noteConflict(remedy, format string, args ...any) {
	if c.conflict == "" {
		c.conflict, c.remedy = fmt.Sprintf(format, args...), remedy
	}
}

// label names a commit for a person.
func (c *commitCleaner) label(commit oid) string {
	_, message, _ := strings.Cut(string(c.read(commit)), "\n\n")
	subject, _, _ := strings.Cut(message, "\n")
	if c.stashes[commit] || c.stashParts[commit] {
		return fmt.Sprintf("the stash (%s)", subject)
	}
	return fmt.Sprintf("commit %s (%s)", commit.short(), subject)
}

func (c *commitCleaner) cleanCommit(commit oid) {
	files := c.cleanFiles(commit)
	parentMoved := slices.ContainsFunc(c.parents[commit], func(p oid) bool { return c.inPlaceOf(p) != p })
	if len(files) == 0 && !parentMoved {
		return
	}
	root, clashes := c.edit(c.rootOf(commit), files)
	if len(clashes) > 0 && c.alive[commit] {
		c.noteConflict("the directory stays there", "%s has a directory at %s, where you have kept a file", c.label(commit), joinNames(clashes))
	}
	c.fixed[commit], c.cleanTrees[commit] = slices.Collect(maps.Keys(files)), root
	parents := c.cleanParents(commit)
	if c.isLeftEmpty(commit, parents) {
		c.gone[commit], c.replaced[commit] = true, ""
		if len(parents) > 0 {
			c.replaced[commit] = parents[0]
		}
		if c.alive[commit] {
			c.report.note("%s is left empty, and goes", c.label(commit))
		}
		return
	}
	content, wasSigned := withTreeAndParents(string(c.read(commit)), c.keepRoot(root), parents)
	if wasSigned && c.alive[commit] {
		c.report.note("%s loses its signature", c.label(commit))
	}
	c.replaced[commit] = c.writer.store("commit", []byte(content))
}

// cleanFiles returns the files that a commit must have instead of its own.
func (c *commitCleaner) cleanFiles(commit oid) map[string]fileVersion {
	// sources maps each path to look at to the one that it was renamed from.
	sources := map[string]string{}
	for _, parent := range c.parents[commit] {
		for _, path := range c.fixed[parent] {
			sources[path] = path
		}
	}
	for _, change := range c.changes[commit] {
		if c.rules.mayChange(fileAt{change.path, change.after}) {
			sources[change.path] = change.from
		}
	}
	files, changedOwn := map[string]fileVersion{}, false
	for _, path := range slices.Sorted(maps.Keys(sources)) {
		at := site{fileAt: fileAt{path, c.original(commit, path)}, commit: commit, onlyInLog: !c.alive[commit]}
		var v fileVersion
		if i := slices.IndexFunc(c.parents[commit], func(p oid) bool { return c.original(p, path) == at.fileVersion }); i >= 0 {
			if v = c.cleaned(c.parents[commit][i], path); v != at.fileVersion && c.rules.allWrittenAgain(at) {
				continue
			}
			at.parent = c.cleaned(c.firstParent(commit), path)
			v = c.keepUsersWork(at, v)
			comesFromStashedIndex := c.stashes[commit] && i > 0
			changedOwn = changedOwn || (comesFromStashedIndex && v != at.fileVersion)
		} else {
			v = c.cleanChange(at, sources[path])
			changedOwn = changedOwn || v != at.fileVersion
		}
		if v != at.fileVersion {
			files[path] = v
		}
	}
	c.restoreUsersOldNames(commit, files)
	changedOwn = c.restoreLeftOut(commit, sources, files) || changedOwn
	switch {
	case !changedOwn || !c.alive[commit]:
	case c.stashes[commit] || c.stashParts[commit]:
		c.changedStash = true
	default:
		c.changedCommits++
	}
	return files
}

// restoreUsersOldNames adds to files the old name of each file that the user had renamed without a commit, and the
// session renamed again. No rejection has the name that git knows, so the commit would otherwise only delete the
// file.
func (c *commitCleaner) restoreUsersOldNames(commit oid, files map[string]fileVersion) {
	for _, change := range c.changes[commit] {
		cleaned, isCleaned := files[change.path]
		_, sourceIsCleaned := files[change.from]
		losesNewName := isCleaned && cleaned.id == "" && change.from != change.path
		if !losesNewName || sourceIsCleaned || c.original(commit, change.from).id != "" {
			continue
		}
		// Once the file has had a further name, a switch of the user's may have brought back what the session removed.
		isLastName := slices.ContainsFunc(c.rules.byPath[change.path], func(r *rule) bool { return r.path == change.path })
		if !isLastName || !c.rules.isRemovedBySession(change.from) {
			files[change.from] = c.cleaned(c.firstParent(commit), change.from)
		}
	}
}

// otherParentsVersion returns what a merge has at a path once the first parent has no change to it. It returns the
// first parent's version and false if that still has one.
func (c *commitCleaner) otherParentsVersion(at site) (v fileVersion, exact bool) {
	parents := c.parents[at.commit]
	if len(parents) != 2 {
		return at.parent, false
	}
	if fork := c.objects.mergeBase(parents[0], parents[1]); fork == "" || c.cleaned(fork, at.path) != at.parent {
		return at.parent, false
	}
	return c.cleaned(parents[1], at.path), true
}

// cleanChange returns what lands of a version that a commit brings in itself.
func (c *commitCleaner) cleanChange(at site, source string) fileVersion {
	parents, first := c.parents[at.commit], c.firstParent(at.commit)
	at.parent, at.source = c.cleaned(first, at.path), c.cleaned(first, source)
	at.isMerge = !c.stashes[at.commit] && slices.ContainsFunc(parents, func(p oid) bool { return c.cleaned(p, at.path) != at.parent })
	v, by, exact := c.rules.clean(at)
	dropsWholeMerge := at.isMerge && len(by) > 0 && c.rules.dropsWholeChange(by[len(by)-1], at)
	if dropsWholeMerge && !exact {
		v, exact = c.otherParentsVersion(at)
	} else if dropsWholeMerge && c.canMergeAnew(at) {
		v = at.parent // What the user kept may be from another branch, and lack lines that this parent has.
	}
	if exact {
		v = c.keepUsersWork(at, v)
	} else {
		c.noteInseparable(at)
	}
	if keepsEdit := v != at.parent && !at.onlyInLog; keepsEdit && c.rules.isOtherWork(at) {
		c.report.note("%s keeps its own change to %s, which is not the one that you discarded", c.label(at.commit), at.path)
	}
	if v != at.fileVersion && !at.onlyInLog {
		c.paths[at.path] = true
		for _, r := range by {
			c.rejectedIn[r.Path] = true
		}
	}
	return v
}

// keepUsersWork is withUsersCommits for the versions that need it, and notes a failure.
func (c *commitCleaner) keepUsersWork(at site, v fileVersion) fileVersion {
	if v == at.fileVersion || at.onlyInLog {
		return v
	}
	v, exact := c.withUsersCommits(at, v)
	if !exact {
		c.noteInseparable(at)
	}
	return v
}

// canMergeAnew reports whether a merge brings in only commits that the session did not make, and their changes to the
// site's file merge with the first parent's version.
func (c *commitCleaner) canMergeAnew(at site) bool {
	if slices.ContainsFunc(c.parents[at.commit][1:], c.has) {
		return false
	}
	_, exact := c.withUsersCommits(at, at.parent)
	return exact
}

func (c *commitCleaner) noteInseparable(at site) {
	c.noteConflict(leavesOutFile, "what you discarded of %s cannot be told from the rest of %s", at.path, c.label(at.commit))
}

// cleanParents returns the parents of a commit's replacement. A merge loses a side of which nothing is left.
func (c *commitCleaner) cleanParents(commit oid) (parents []oid) {
	for _, old := range c.parents[commit] {
		next := c.inPlaceOf(old)
		if c.stashes[commit] && next == "" {
			c.refuse("%s was made on a commit of which nothing is left", c.label(commit))
		}
		isMergedAlready := func(p oid) bool { return p == next || c.gone[old] && c.objects.isInHistory(p, next) }
		if next != "" && !slices.ContainsFunc(parents, isMergedAlready) {
			parents = append(parents, next)
		}
	}
	return parents
}

// isLeftEmpty reports whether a commit changed something, and the cleaning has left it no change.
func (c *commitCleaner) isLeftEmpty(commit oid, parents []oid) bool {
	old, first := c.parents[commit], c.firstParent(commit)
	if c.stashParts[commit] || c.cleanRootOf(commit) != c.cleanRootOf(first) {
		return false
	} else if c.stashes[commit] {
		hasUntracked := len(old) > 2 && c.cleanRootOf(old[2]) != ""
		return !hasUntracked && c.cleanRootOf(old[1]) == c.cleanRootOf(first)
	}
	wasEmpty := len(old) <= 1 && len(c.changes[commit]) == 0
	return len(parents) <= 1 && !wasEmpty
}

// withTreeAndParents returns a commit with another tree and other parents. A signature is left out, because
// it would no longer be valid.
func withTreeAndParents(commit string, root oid, parents []oid) (content string, wasSigned bool) {
	header, message, _ := strings.Cut(commit, "\n\n")
	lines, inSignature := []string{"tree " + string(root)}, false
	for _, parent := range parents {
		lines = append(lines, "parent "+string(parent))
	}
	for line := range strings.SplitSeq(strings.TrimSuffix(header, "\n"), "\n") {
		key, _, _ := strings.Cut(line, " ")
		// A header continues in the following lines that begin with a space.
		inSignature = strings.HasPrefix(key, "gpgsig") || inSignature && key == ""
		wasSigned = wasSigned || inSignature
		if !inSignature && key != "tree" && key != "parent" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n") + "\n\n" + message, wasSigned
}

// cleanTag returns the annotated tag that takes the place of one, or "" if nothing is left for it to be on.
func (c *commitCleaner) cleanTag(tag oid) oid {
	target := c.tagTarget(tag)
	if target == "" {
		return c.inPlaceOf(tag)
	}
	next := c.cleanTag(target)
	switch next {
	case target:
		return tag
	case "":
		return ""
	}
	return c.writer.storeMovedTag(string(c.read(tag)), next, c.report)
}
