package gitrepo

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A staleFile is a file that the session committed from a version older than the user's commit.
type staleFile struct {
	// user is the version in the user's commit, and base is the content that the session built on.
	user fileVersion
	base []byte
	// baseMode is the mode of base, or 0 if the file did not exist.
	baseMode uint32
	// usersName is the file's name in the user's commit, if the session has edited it under the name that another
	// branch gave it. Otherwise it is "".
	usersName string
	// linesApart is how far the committed version is from base, if base is another branch's.
	linesApart int
}

// A staleFinder finds the files in which the session's commits or its index lack an edit of the user's by accident.
type staleFinder struct {
	*usersWorktree
	rewriter *commitRewriter
}

// staleFiles finds the files in which tip lacks an edit of the user's commit that the session never saw.
func (f *staleFinder) staleFiles(user, tip oid) map[string]staleFile {
	changes := f.ownChanges(user, tip)
	stale := f.behindWorkFiles(user, tip, changes)
	outdated := f.staleAmong(user, changes)
	f.spareCheckedOut(user, outdated)
	maps.Copy(stale, outdated)
	if len(stale) > 0 {
		f.spareLandedWork(user, tip, stale)
		f.spareMergedLine(user, tip, changes, stale)
	}
	return stale
}

// spareMergedLine narrows stale to the edits that user has made, if tip is a merge of that commit and another line of
// commits. What only that line has is nothing that the user removed. If it is the branch where the session began, the base of
// each file that is left becomes its version where the two forked. changes lead from user to tip.
func (f *staleFinder) spareMergedLine(user, tip oid, changes map[string]fileChange, stale map[string]staleFile) {
	start := f.startCommit()
	if start == "" {
		return
	}
	joinsFirstBranch := f.joinsFirstBranch(user, tip)
	bringsUser := func(m mergeCommit) bool { return !f.objects.isInHistory(m.firstParent, user) }
	if !joinsFirstBranch && !slices.ContainsFunc(f.objects.mergesBetween(user, tip), bringsUser) {
		return
	}
	edited := f.objects.changesBetween(f.objects.mergeBase(start, user), user)
	var versions []fileVersion
	for path := range stale {
		versions = append(versions, edited[path].before, edited[path].after, changes[path].after)
	}
	blobs := f.objects.readBlobs(versions)
	for path := range stale {
		edit, isEdited := edited[path]
		sinceFork := staleFile{user: edit.after, base: blobs[edit.before.id], baseMode: edit.before.mode}
		if !isEdited || !sinceFork.isMissingFrom(changes[path].after, blobs) {
			delete(stale, path)
		} else if joinsFirstBranch {
			stale[path] = sinceFork
		}
	}
}

// spareLandedWork takes out of stale the files that tip has just as a commit after user has them, if the real repository
// holds that commit already. It was checked when it landed, and its versions are the bases now, as stale ones would be.
func (f *staleFinder) spareLandedWork(user, tip oid, stale map[string]staleFile) {
	landed := cmp.Or(f.objects.parentOfNewCommits(tip, nil), tip)
	if landed == user || !f.objects.isInHistory(landed, user) {
		return
	}
	earlier, since := f.ownChanges(user, landed), f.objects.changesBetween(landed, tip)
	maps.DeleteFunc(stale, func(path string, _ staleFile) bool {
		_, isChangedSince := since[cmp.Or(earlier[path].movedTo, path)]
		return !isChangedSince
	})
}

// staleAmong finds the stale files among changes, which lead from the user's commit to versions of the session's.
func (f *staleFinder) staleAmong(user oid, changes map[string]fileChange) map[string]staleFile {
	edited := f.objects.changesBetween(f.startCommit(), user)
	files, onlyInIndex := map[string]WorkFile{}, map[string]bool{}
	// When the session stays behind a switch, its commit becomes the base of its index, with all that it has written.
	stayedAtOwnCommit := sync.OnceValue(func() bool {
		stayedAt := resolveRef(f.base.looseRef(f.worktree+"HEAD"), f.base.ref)
		return stayedAt != "" && !f.objects.isInHistory(user, stayedAt)
	})
	var versions []fileVersion
	for path, c := range changes {
		file, changed := f.workFile(f.realName(path, c))
		behind := changed && file.mayBeOutdated()
		_, committed := edited[path]
		mayBeOnlyInIndex := func() bool { return committed && !changed || !stayedAtOwnCommit() }
		switch {
		case behind || changed && committed:
			files[path] = file
		case f.staleInIndex(path, c) && mayBeOnlyInIndex():
			onlyInIndex[path] = true
		case !committed:
			delete(changes, path)
			continue
		}
		versions = append(versions, edited[path].before, c.before, c.after)
	}
	blobs := f.objects.readBlobs(versions)
	stale := map[string]staleFile{}
	for path, c := range changes {
		start := c.before
		if edit, committed := edited[path]; committed {
			start = edit.before
		}
		if onlyInIndex[path] {
			stale[path] = staleFile{user: c.before, base: blobs[c.after.id], baseMode: c.after.mode}
			continue
		}
		if file, changed := files[path]; changed {
			s, unseen := builtOnOlder(file, start, c.before, blobs)
			isBehind := s.isMissingFrom(c.after, blobs) && (unseen || f.isEarlierVersion(user, path, s))
			// That the real file is missing again excuses no file of the session's own, since the user may have renamed theirs.
			bothAdded := s.baseMode == 0 && c.before.regular() && c.after.regular()
			mayBePresent := !file.Unknown && !bothAdded
			if isBehind && (!mayBePresent || !f.isUsersPresentFile(user, f.realName(path, c), s.base)) {
				stale[path] = s
				continue
			}
		}
		if s := (staleFile{user: c.before, base: blobs[start.id], baseMode: start.mode}); s.isMissingFrom(c.after, blobs) && f.landedWithUsersEdit(user, path, c, s, blobs) {
			stale[path] = s
		} else if s, found := missingFromBase(files[path], start, c.before, blobs); found && s.isMissingFrom(c.after, blobs) {
			stale[path] = s
		}
	}
	return stale
}

// isUsersPresentFile reports whether content is what the user has at path, while they have their commit user checked out or
// have built on it. A session that started from that has missed nothing, even if the file lacks the commit's edit.
func (f *staleFinder) isUsersPresentFile(user oid, path string, content []byte) bool {
	return f.isRealFile(path, content) && f.objects.isInHistory(f.userCommit, user)
}

// landedWithUsersEdit reports whether the real file has both the user's edit and what the session committed in c, and the
// session has no further change to it. An earlier commit has then merged the two, and so c lacks the edit by accident.
// If the user has moved the real file away since, it is enough that the session wrote its file before their commit.
func (f *staleFinder) landedWithUsersEdit(commit oid, oldName string, c fileChange, s staleFile, blobs blobContents) bool {
	path, v := f.realName(oldName, c), c.after
	if f.checkout.Top == "" || !s.user.regular() || !v.regular() {
		return false
	}
	if file, recorded := f.workFile(path); recorded {
		own, err := f.Head.Stat(f.checkout.Top.Join(path))
		if same, _ := tree.SameContent(file.Base, own); !same || err != nil {
			return false
		}
		if isRealFileGone := own.Exists() && !file.Live.Exists(); isRealFileGone {
			_, committedAt := f.whenMade(commit)
			return own.Mtime < committedAt
		}
	}
	real, err := f.Live.Stat(f.checkout.Top.Join(path))
	user, own := blobs[s.user.id], blobs[v.id]
	live, known := asCommitted(real, user)
	isChanged := path != oldName || !bytes.Equal(own, s.base)
	hasOwnEdit := isChanged && revert.Keeps(s.base, own, live)
	hasUsersEdit := known && revert.Keeps(s.base, user, live)
	return err == nil && hasOwnEdit && hasUsersEdit
}

// isEarlierVersion reports whether the base of a file is a version that one of the user's commits during the session
// has replaced. The real file may no longer show that, once the user has switched to another branch.
func (f *staleFinder) isEarlierVersion(user oid, path string, s staleFile) bool {
	if f.startCommit() == "" || s.baseMode == 0 || !s.user.regular() {
		return false
	}
	base := f.format.nameOf("blob", s.base)
	return slices.ContainsFunc(f.earlierVersions(user, path), func(v fileVersion) bool { return v.id == base })
}

// earlierVersions returns the versions of a file that the user's commits during the session have replaced, oldest first.
func (u *usersWorktree) earlierVersions(user oid, path string) (versions []fileVersion) {
	commits := string(u.startCommit()) + ".." + string(user)
	log := u.objects.runGit("", "log", "--reverse", "--first-parent", "--raw", "--no-abbrev", "--no-renames", "--format=", commits, "--", path)
	for line := range strings.Lines(log) {
		// A line begins ":MODE MODE ID ID".
		if about := strings.Fields(strings.TrimPrefix(line, ":")); len(about) > 3 {
			if v := parseVersion(about[0], about[2]); v.regular() {
				versions = append(versions, v)
			}
		}
	}
	return versions
}

// staleInIndex reports whether the session committed a version that was only in its older index.
func (f *staleFinder) staleInIndex(path string, c fileChange) bool {
	if !f.changed[f.worktree+"index"] {
		return false
	}
	base, head, live := f.base.index(f.worktree), f.head.index(f.worktree), f.live.index(f.worktree)
	return base.holds(path, c.after) && sameEntries(base[path], head[path]) && live.holds(path, c.before)
}

// builtOnOlder reports whether the session built a file on a version from before the user's commit. That
// is so if the file's base equals start, the version when the session began. It is also so if the real
// file has gained the edits of the user's commit since the base was recorded.
func builtOnOlder(file WorkFile, start, user fileVersion, blobs blobContents) (staleFile, bool) {
	// The user's commit has no edit to a file that it never had, whatever has become of the real file.
	if start == (fileVersion{}) && user == (fileVersion{}) {
		return staleFile{}, false
	}
	committed := blobs[user.id]
	base, baseKnown := asCommitted(file.Base, committed)
	if file.Unknown || !baseKnown {
		unchanged := !file.Unknown && file.Base.Unmodified(file.Live.Entry)
		return staleFile{user: user, base: blobs[start.id], baseMode: start.mode}, !unchanged
	}
	s := staleFile{user: user, base: base, baseMode: modeOf(file.Base)}
	live, liveKnown := asCommitted(file.Live, committed)
	asAtStart := s.baseMode == start.mode && bytes.Equal(base, blobs[start.id])
	liveGainedCommit := liveKnown && modeOf(file.Live) == user.mode && revert.Keeps(base, committed, live)
	return s, asAtStart || liveGainedCommit
}

// missingFromBase finds the edits from start to user that the real file has and the session's base lacks. A base lacks them if
// it is a stale file of the session's, which a commit has merged with the real one.
func missingFromBase(file WorkFile, start, user fileVersion, blobs blobContents) (s staleFile, found bool) {
	committed := blobs[user.id]
	allFiles := user.regular() && file.Base.Kind == tree.File && file.Live.Kind == tree.File
	if file.Unknown || !allFiles {
		return s, false
	}
	base, baseKnown := asCommitted(file.Base, committed)
	live, liveKnown := asCommitted(file.Live, committed)
	if !baseKnown || !liveKnown {
		return s, false
	}
	older := revert.UndoneOnlyIn(blobs[start.id], committed, base, live)
	return staleFile{user: user, base: older, baseMode: user.mode}, !bytes.Equal(older, committed)
}

// isMissingFrom reports whether the user's edit is missing, wholly or in part, from v, a version of the
// session's.
func (s staleFile) isMissingFrom(v fileVersion, blobs blobContents) bool {
	if s.user.mode != s.baseMode && v.mode != s.user.mode {
		return true
	}
	return !revert.Keeps(s.base, blobs[s.user.id], blobs[v.id])
}
