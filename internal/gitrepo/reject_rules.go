package gitrepo

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A rule is a Rejection in the terms of one repository.
type rule struct {
	Rejection
	*historyAtDiscard
	top  tree.Path
	path string
	// relations has each version from before the discard that the rejection concerns.
	relations map[fileAt]relation
	// underOldName is the file as git had it, if the user has renamed it and the session has committed each name separately.
	underOldName fileVersion
}

func (r *rule) addsFile() bool { return r.Whole && !r.Left.Exists() }

// withoutChange returns what a site's path has once all of the session's change to the file is gone. If the
// commit renames a file to where the user has it, the rename stays, or the commit would only delete the file.
func (r *rule) withoutChange(at site) fileVersion {
	isUsersName := at.path == r.path && r.Left.Exists()
	if isUsersName && at.parent.id == "" {
		return cmp.Or(at.source, r.underOldName)
	}
	return at.parent
}

// A ruleSet decides what becomes of each version of a file that the session committed or staged.
type ruleSet struct {
	*draftStore
	tops workTrees
	all  []*rule
	// byPath has the rules that may concern a path, oldest first. trace fills it.
	byPath map[string][]*rule
	// submodules is CleanRequest.Submodules, and usedSubmodules has those of its commits that were met.
	submodules     map[string]string
	usedSubmodules map[string]bool
	// names caches blobNames.
	names map[tree.Entry][]oid
}

func newRuleSet(drafts *draftStore, tops workTrees, request CleanRequest) *ruleSet {
	s := &ruleSet{
		draftStore: drafts, tops: tops, byPath: map[string][]*rule{},
		submodules: request.Submodules, usedSubmodules: map[string]bool{}, names: map[tree.Entry][]oid{},
	}
	// To discard a whole linked worktree is not to reject the commits that were made in it.
	inUse := map[tree.Path]bool{}
	for worktree, top := range tops {
		inUse[top] = inUse[top] || worktree == "" || s.workFile(top, ".git").Exists()
	}
	for _, r := range request.Rejections {
		if top := tops.topOf(r.Path); inUse[top] && !r.Path.In(s.Dir) {
			s.all = append(s.all, &rule{Rejection: r, top: top, path: r.Path.Rel(top), relations: map[fileAt]relation{}})
		}
	}
	return s
}

func (s *ruleSet) holdings() (all []*Holdings) {
	for _, r := range s.all {
		if !slices.Contains(all, r.Held) {
			all = append(all, r.Held)
		}
	}
	return all
}

// mayChange reports whether a version may have to change.
func (s *ruleSet) mayChange(v fileAt) bool {
	return s.byPath[v.path] != nil || v.mode == modeGitlink && s.submodules[string(v.id)] != ""
}

// A site is a version that a commit or an index brings in.
type site struct {
	fileAt
	// commit is "" for an index.
	commit oid
	// parent is what the path has without this change, cleaned already. source is the same for the path that
	// the file came from, which differs in a rename.
	parent, source fileVersion
	// isMerge means that the version also holds the changes of another parent.
	isMerge bool
	// onlyInLog means that no ref reaches the commit, so that it holds no work to be careful of.
	onlyInLog bool
}

// clean returns the version that lands in place of a site's. If that cannot be had exactly, it returns the
// parent's version and false. by lists the rules that changed something.
func (s *ruleSet) clean(at site) (v fileVersion, by []*rule, exact bool) {
	v = at.fileVersion
	if next := s.submodules[string(v.id)]; v.mode == modeGitlink && next != "" {
		s.usedSubmodules[string(v.id)] = true
		return fileVersion{modeGitlink, oid(next)}, nil, true
	}
	for _, r := range s.byPath[at.path] {
		if s.isWrittenAgain(r, at) {
			continue
		}
		next, exact := s.apply(r, at, v)
		if !exact {
			return at.parent, append(by, r), at.onlyInLog
		} else if next != v {
			v, by = next, append(by, r)
		}
	}
	return v, by, true
}

// dropsWholeChange reports whether a rule rejects all that the session did to a file, and the site's version is a
// step on the way to the rejected one.
func (s *ruleSet) dropsWholeChange(r *rule, at site) bool {
	return r.Whole && !r.PartLanded && s.relationAt(r, at) == onTheWay
}

// rejectsWhole reports whether some rule rejects all that the session did to the file at a path.
func (s *ruleSet) rejectsWhole(path string) bool {
	return slices.ContainsFunc(s.byPath[path], func(r *rule) bool { return r.Whole })
}

// isOtherWork reports whether a site is a separate edit, from before the discard, of a file whose whole
// change was discarded.
func (s *ruleSet) isOtherWork(at site) bool {
	return slices.ContainsFunc(s.byPath[at.path], func(r *rule) bool { return r.Whole && r.relations[at.fileAt] == onSideBranch })
}

// isWrittenAgain reports whether a version comes after a discard, and the session's file now has all that it
// brings. The user then sees that as a pending change, and decides on it anew.
func (s *ruleSet) isWrittenAgain(r *rule, at site) bool {
	isLater := !r.InSession && !r.earlier[at.commit]
	if !isLater {
		return false
	}
	now := s.workFile(r.top, at.path)
	if s.isVersionOf(at.fileVersion, now) {
		// On overlay, a file that the user has removed is missing from the session too, which has not removed it again.
		isStagedDeletion := at.commit == "" && at.id == ""
		return !isStagedDeletion || s.wasInWorkTree(at.path)
	}
	// Any other version loses only the rejected lines, and none once the session has written them again.
	isRejectedVersion := r.relations[at.fileAt] == onTheWay && at.regular() && at.mode == modeOf(now)
	if !isRejectedVersion || now.Kind != tree.File {
		return false
	}
	content := s.read(at.id)
	own, isKnown := asCommitted(now, content)
	return isKnown && revert.Keeps(s.read(at.parent.id), content, own)
}

// allWrittenAgain reports whether every rule for a site's path lets its version stand.
func (s *ruleSet) allWrittenAgain(at site) bool {
	rules := s.byPath[at.path]
	return rules != nil && !slices.ContainsFunc(rules, func(r *rule) bool { return !s.isWrittenAgain(r, at) })
}

// apply applies one rule to v, which is the site's version as earlier rules have left it.
func (s *ruleSet) apply(r *rule, at site, v fileVersion) (cleaned fileVersion, exact bool) {
	if v.mode == modeGitlink {
		return v, true
	} else if v.id == "" {
		return s.applyToDeletion(r, at), true
	}
	related := s.relationAt(r, at)
	switch {
	case related == unrelated:
		// A rebase after the discard makes new versions that still have the rejected lines.
		if at.path != r.path || r.addsFile() || s.hasLinesAgain(r) {
			return v, true
		}
	case r.addsFile():
		return at.parent, true
	case !r.Before.Exists() && !r.Whole, r.PartLanded && s.isVersionOf(v, r.Left):
		return v, true
	case at.onlyInLog:
		related = onTheWay
	}
	// A file of the user's that git did not track is as new to git as one that the session made.
	isNewToGit := related == onSideBranch && at.parent.id == ""
	dropsAll := r.Whole && !r.PartLanded && !at.isMerge
	if dropsAll && (related == onTheWay || isNewToGit) {
		return r.withoutChange(at), true
	}
	cleaned, isText, exact := s.withoutLines(r, v, at.source, related == onTheWay)
	mayDropAll := r.Whole && related == onTheWay && !at.isMerge
	switch {
	case !isText && related != onTheWay:
		return v, true
	case !exact && mayDropAll:
		return r.withoutChange(at), true // What had landed of the file is then an uncommitted change.
	}
	return cleaned, exact
}

// relationAt says how the version at a site relates to the file that a rule rejects.
func (s *ruleSet) relationAt(r *rule, at site) relation {
	related := r.relations[at.fileAt]
	if related == onTheWay || at.path != r.path && related == unrelated {
		return related
	}
	wasStaged := at.id != "" && r.Held.Staged[r.Path] == string(at.id)
	if wasStaged || s.isVersionOf(at.fileVersion, r.Before) {
		return onTheWay
	}
	return related
}

// applyToDeletion applies one rule to a site that deletes a file, and returns the version that lands there.
func (s *ruleSet) applyToDeletion(r *rule, at site) fileVersion {
	// The file was there when it was discarded, but a commit on the way to that may have deleted it.
	deletedOnTheWay := at.id == "" && r.checkedOut[string(r.top)][at.commit]
	switch {
	case at.path != r.path || at.parent.id == "":
		return fileVersion{}
	case !r.Before.Exists() && !r.Whole:
		left, _ := asCommitted(r.Left, s.read(at.parent.id))
		return fileVersion{at.parent.mode, s.add("blob", left)}
	case !r.Before.Exists(), r.Whole && r.Left.Exists() && deletedOnTheWay:
		return at.parent
	}
	return fileVersion{}
}

// withoutLines takes a rule's lines, and its change of mode, out of v. isText is false if one of the
// versions is not text, or is stored in another form than the work tree has.
func (s *ruleSet) withoutLines(r *rule, v, parent fileVersion, isDraft bool) (cleaned fileVersion, isText, exact bool) {
	if r.Before.Kind != tree.File || r.Left.Kind != tree.File || !v.regular() {
		return fileVersion{}, false, false
	}
	content := s.read(v.id)
	before, hasBefore := asCommitted(r.Before, content)
	left, hasLeft := asCommitted(r.Left, content)
	_, isPointer := parsePointer(string(content))
	allText := diff.IsText(before) && diff.IsText(left) && diff.IsText(content)
	known := hasBefore && hasLeft
	if !known || !allText || isPointer {
		return fileVersion{}, false, false
	}
	rejection, parents := revert.NewRejection(before, left), s.read(parent.id)
	text, exact := rejection.TakeOut(content, parents, isDraft)
	// A draft that does not merge with its parent's lines has a way out only if the whole change is rejected.
	if mayInherit := !isDraft || r.Whole; exact && mayInherit && !bytes.Equal(text, content) {
		text, exact = withInheritedLines(rejection, text, parents)
	}
	if !exact {
		return fileVersion{}, true, false
	}
	if v.mode == modeOf(r.Before) && modeOf(r.Before) != modeOf(r.Left) {
		v.mode = modeOf(r.Left)
	}
	if !bytes.Equal(text, content) {
		v.id = s.add("blob", text)
	}
	return v, true, true
}

// withInheritedLines returns a cleaned text as it would be if the rejection had left alone what comes from the commit's
// parent. The file that the user kept may be from another branch, and so lack lines that they committed on this one.
func withInheritedLines(rejection *revert.Rejection, cleaned, parent []byte) (text []byte, exact bool) {
	cleanedParent, exact := rejection.TakeOut(parent, parent, false)
	if !exact || len(parent) == 0 {
		return cleaned, true
	}
	merged := diff.Merge(cleanedParent, parent, cleaned)
	return merged.Bytes(), merged.Clean()
}

// hasLinesAgain reports whether the session's file has got back any of the lines that a rule rejects.
func (s *ruleSet) hasLinesAgain(r *rule) bool {
	now, isKnown := asCommitted(s.workFile(r.top, r.path), nil)
	before, _ := asCommitted(r.Before, nil)
	left, _ := asCommitted(r.Left, nil)
	if !isKnown || !diff.IsText(now) {
		return true
	}
	text, exact := revert.NewRejection(before, left).TakeOut(now, left, false)
	return !exact || !bytes.Equal(text, now)
}

// workFile returns the session's file at a path of a work tree.
func (s *ruleSet) workFile(top tree.Path, path string) tree.Node {
	if p := top.Join(path); p.Below(top) {
		if n, err := s.Head.Stat(p); err == nil && !n.IsDir() {
			return n
		}
	}
	return tree.Node{}
}

// wasInWorkTree reports whether the session may have found a file at a path of any work tree.
func (s *ruleSet) wasInWorkTree(path string) bool {
	for _, top := range s.tops {
		if p := top.Join(path); p.Below(top) {
			if n, err := s.Base.Stat(p); err != nil || n.Exists() {
				return true
			}
		}
	}
	return false
}

// isRemovedBySession reports whether the session may have found a file at a path, and no work tree of its has one now.
func (s *ruleSet) isRemovedBySession(path string) bool {
	for _, top := range s.tops {
		if s.workFile(top, path).Exists() {
			return false
		}
	}
	return s.wasInWorkTree(path)
}

// isVersionOf reports whether v is what git makes of a file.
func (s *ruleSet) isVersionOf(v fileVersion, n tree.Node) bool {
	if v.id == "" || !n.Exists() {
		return v.id == "" && !n.Exists()
	}
	return v.mode == modeOf(n) && slices.Contains(s.blobNames(n), v.id)
}

// blobNames returns the blobs that git may make of a file: as it is, as a Git LFS pointer, and with its line
// ends converted. It returns none if the content cannot be read.
func (s *ruleSet) blobNames(n tree.Node) []oid {
	if n.Kind != tree.File {
		return []oid{s.format.nameOf("blob", []byte(n.Target))}
	} else if ids, known := s.names[n.Entry]; known {
		return ids
	}
	content, err := n.Open()
	if err != nil {
		return nil
	}
	defer content.Close()
	blob, lfs := s.format.hash(), sha256.New()
	fmt.Fprintf(blob, "blob %d\x00", n.Size)
	if _, err := io.Copy(io.MultiWriter(blob, lfs), io.NewSectionReader(content, 0, n.Size)); err != nil {
		return nil
	}
	pointer := lfsID(hex.EncodeToString(lfs.Sum(nil))).pointer(n.Size)
	ids := []oid{oid(hex.EncodeToString(blob.Sum(nil))), s.format.nameOf("blob", pointer)}
	if converted, ok := asCommitted(n, nil); ok && int64(len(converted)) != n.Size {
		ids = append(ids, s.format.nameOf("blob", converted))
	}
	if n.Ino != 0 {
		s.names[n.Entry] = ids
	}
	return ids
}
