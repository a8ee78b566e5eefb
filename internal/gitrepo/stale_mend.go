package gitrepo

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// A commitMender merges the user's edits into the stale files of the session's commits.
type commitMender struct {
	*usersWorktree
	writer   *objectWriter
	rewriter *commitRewriter
}

// mendCommits rewrites the commits from after user up to tip, with the user's edits merged into the stale
// files, and returns the new tip. If some files do not merge, it returns the old tip and the paths of
// those files. What one of those commits has merged in stays in the commits from there on.
func (m *commitMender) mendCommits(user, tip oid, stale map[string]staleFile) (rewritten oid, clashes []string) {
	if len(stale) == 0 {
		return tip, nil
	}
	merges := m.objects.mergesBetween(user, tip)
	for _, id := range strings.Fields(m.objects.runGit("", "rev-list", "--reverse", "--topo-order", "--ancestry-path", string(user)+".."+string(tip))) {
		commit := oid(id)
		if i := slices.IndexFunc(merges, func(merge mergeCommit) bool { return merge.id == commit }); i >= 0 && m.objects.isInHistory(merges[i].firstParent, user) {
			stale = m.withMergedEdits(stale, merges[i])
		}
		files := m.objects.filesOf(commit)
		mended, clashes := m.mendFiles(files, m.underNewNames(stale, user, commit, files))
		if len(clashes) > 0 || m.err != nil {
			return tip, clashes
		}
		m.keepOnlyNames(user, commit, mended)
		m.rewriter.rewrite(commit, mended)
	}
	return m.rewriter.rewrittenID(tip), nil
}

// keepOnlyNames takes out of mended the removal of each name to which commit has moved a file of the commit user, unless
// the old name comes back. The file would otherwise be under neither.
func (m *commitMender) keepOnlyNames(user, commit oid, mended map[string]fileVersion) {
	if !slices.Contains(slices.Collect(maps.Values(mended)), fileVersion{}) {
		return
	}
	usersEdits := m.objects.changesBetween(m.startCommit(), user)
	for oldName, c := range m.objects.changesBetween(user, commit, "-M") {
		version, isMended := mended[c.movedTo]
		losesBothNames := isMended && version == fileVersion{} && mended[oldName] == fileVersion{}
		// A name that the user's commit has removed is no new one, however like another file it is.
		if userRemoved := usersEdits[c.movedTo].before.regular(); losesBothNames && !userRemoved {
			delete(mended, c.movedTo)
		}
	}
}

// underNewNames returns the stale files by the names that they have in commit, which holds files.
func (m *commitMender) underNewNames(stale map[string]staleFile, user, commit oid, files map[string]fileVersion) map[string]staleFile {
	changes := sync.OnceValue(func() map[string]fileChange { return m.ownChanges(user, commit) })
	named := maps.Clone(stale)
	for path, s := range stale {
		if s.baseMode == 0 || files[path] != (fileVersion{}) {
			continue
		}
		newName := changes()[path].movedTo
		if _, taken := stale[newName]; newName != "" && !taken {
			delete(named, path)
			named[newName] = s
		}
	}
	return named
}

// mendFiles returns the versions that put the user's edits back into one commit's files, and the paths at
// which the edits do not merge.
func (m *commitMender) mendFiles(files map[string]fileVersion, stale map[string]staleFile) (mended map[string]fileVersion, clashes []string) {
	var versions []fileVersion
	for path, s := range stale {
		versions = append(versions, s.user, files[path])
	}
	blobs := m.objects.readBlobs(versions)
	mended = map[string]fileVersion{}
	for _, path := range slices.Sorted(maps.Keys(stale)) {
		s, v := stale[path], files[path]
		if s.usersName != "" || v == s.user || !s.isMissingFrom(v, blobs) {
			continue
		}
		if merged, ok := m.mergeStaleFile(s, v, blobs); ok {
			mended[path] = merged
		} else {
			clashes = append(clashes, path)
		}
	}
	return mended, append(clashes, m.moveToUsersNames(files, stale, mended)...)
}

// moveToUsersNames adds to mended the versions that move each edit to a renamed file back under the name in the user's
// commit. It returns the paths at which such an edit does not merge.
func (m *commitMender) moveToUsersNames(files map[string]fileVersion, stale map[string]staleFile, mended map[string]fileVersion) (clashes []string) {
	for _, path := range slices.Sorted(maps.Keys(stale)) {
		s, v := stale[path], files[path]
		if s.usersName == "" || v == (fileVersion{}) {
			continue
		}
		// The session may have changed the file under that name too.
		s.user = cmp.Or(mended[s.usersName], files[s.usersName], s.user)
		if merged, ok := m.mergeStaleFile(s, v, m.objects.readBlobs([]fileVersion{s.user, v})); ok {
			mended[s.usersName], mended[path] = merged, fileVersion{}
		} else {
			clashes = append(clashes, path)
		}
	}
	return clashes
}

// mergeStaleFile merges the user's edit into v, the session's version of a stale file.
func (m *commitMender) mergeStaleFile(s staleFile, v fileVersion, blobs blobContents) (merged fileVersion, ok bool) {
	user, session := blobs[s.user.id], blobs[v.id]
	if v.mode == s.baseMode && bytes.Equal(session, s.base) {
		return s.user, true
	}
	allText := diff.IsText(s.base) && diff.IsText(user) && diff.IsText(session)
	if !v.regular() || !s.user.regular() || !allText {
		return fileVersion{}, false
	}
	content := diff.Merge(s.base, user, session)
	if !content.Clean() {
		return fileVersion{}, false
	}
	if v.mode == s.baseMode {
		v.mode = s.user.mode
	}
	return fileVersion{v.mode, m.writer.store("blob", content.Bytes())}, true
}

// withMergedEdits returns stale with the edits of a merged commit in both versions of each file, so that mending
// neither takes them out nor puts them back. From that merge on, they belong to the session's branch.
func (m *commitMender) withMergedEdits(stale map[string]staleFile, merge mergeCommit) map[string]staleFile {
	edits := m.objects.changesBetween(m.objects.mergeBase(merge.firstParent, merge.merged), merge.merged)
	var versions []fileVersion
	for path, s := range stale {
		versions = append(versions, s.user, edits[path].before, edits[path].after)
	}
	blobs, updated := m.objects.readBlobs(versions), maps.Clone(stale)
	written := sync.OnceValue(func() map[string]fileChange { return m.objects.changesBetween(merge.firstParent, merge.id) })
	for path, s := range stale {
		edit, isEdited := edits[path]
		// Git follows renames, so the edit may have gone to the name in the user's commit and left this file alone.
		wentToUsersName := s.usersName != "" && written()[path] == fileChange{}
		if !isEdited || wentToUsersName {
			continue
		}
		merged := staleFile{user: edit.after, base: blobs[edit.before.id], baseMode: edit.before.mode}
		user, ok := m.mergeStaleFile(merged, s.user, blobs)
		if !ok {
			continue
		}
		// A file that comes back under the name in the user's commit takes the edit along.
		if comingBack, isStale := updated[s.usersName]; isStale && comingBack.user == s.user {
			comingBack.user = user
			updated[s.usersName] = comingBack
		}
		s.user = user
		if base := diff.Merge(merged.base, blobs[edit.after.id], s.base); s.baseMode != 0 && base.Clean() {
			s.base = base.Bytes()
		}
		updated[path] = s
	}
	return updated
}
