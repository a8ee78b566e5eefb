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

// restoreUsersEdits puts the user's edits back into each of the session's commits that left them out by
// accident, and returns the new tip and the files concerned. The accident happens when the session commits
// just after the user, or writes back a file that it read earlier. Edits that do not merge are a conflict.
func (g *revertGuard) restoreUsersEdits(user, tip oid) (restored oid, stalePaths []string) {
	stale := g.staleFiles(user, tip)
	stalePaths = slices.Sorted(maps.Keys(stale))
	g.report.stale = append(g.report.stale, stalePaths...)
	restored, clashes := g.mendCommits(user, tip, stale)
	if len(clashes) > 0 {
		refuseStale(g.comparison, clashes)
	} else if restored != tip {
		g.report.note("the session's commits had left out your commit's changes to %s, so those are put back, in %s",
			joinNames(stalePaths), restored.short())
	}
	return restored, stalePaths
}

// refuseStale records the conflict for stale files that cannot be mended.
func refuseStale(repo *comparison, paths []string) {
	repo.refuse("the session's commits would take back your commit's changes to %s, which it had not seen", joinNames(paths))
}

// mendCommits rewrites the commits from after user up to tip, with the user's edits merged into the stale
// files, and returns the new tip. If some files do not merge, it returns the old tip and the paths of
// those files. What one of those commits has merged in stays in the commits from there on.
func (g *revertGuard) mendCommits(user, tip oid, stale map[string]staleFile) (rewritten oid, clashes []string) {
	if len(stale) == 0 {
		return tip, nil
	}
	merges := g.objects.mergesBetween(user, tip)
	for _, id := range strings.Fields(g.objects.runGit("", "rev-list", "--reverse", "--topo-order", "--ancestry-path", string(user)+".."+string(tip))) {
		commit := oid(id)
		if i := slices.IndexFunc(merges, func(m mergeCommit) bool { return m.id == commit }); i >= 0 && g.objects.isInHistory(merges[i].firstParent, user) {
			stale = g.withMergedEdits(stale, merges[i])
		}
		files := g.objects.filesOf(commit)
		mended, clashes := g.mendFiles(files, g.underNewNames(stale, user, commit, files))
		if len(clashes) > 0 || g.err != nil {
			return tip, clashes
		}
		g.rewriter.rewrite(commit, mended)
	}
	return g.rewriter.rewrittenID(tip), nil
}

// underNewNames returns the stale files by the names that they have in commit, which holds files.
func (g *revertGuard) underNewNames(stale map[string]staleFile, user, commit oid, files map[string]fileVersion) map[string]staleFile {
	changes := sync.OnceValue(func() map[string]fileChange { return g.ownChanges(user, commit) })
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
func (g *revertGuard) mendFiles(files map[string]fileVersion, stale map[string]staleFile) (mended map[string]fileVersion, clashes []string) {
	var versions []fileVersion
	for path, s := range stale {
		versions = append(versions, s.user, files[path])
	}
	blobs := g.objects.readBlobs(versions)
	mended = map[string]fileVersion{}
	for _, path := range slices.Sorted(maps.Keys(stale)) {
		s, v := stale[path], files[path]
		if s.usersName != "" || v == s.user || !s.isMissingFrom(v, blobs) {
			continue
		}
		if merged, ok := g.mergeStaleFile(s, v, blobs); ok {
			mended[path] = merged
		} else {
			clashes = append(clashes, path)
		}
	}
	return mended, append(clashes, g.moveToUsersNames(files, stale, mended)...)
}

// moveToUsersNames adds to mended the versions that move each edit to a renamed file back under the name in the user's
// commit. It returns the paths at which such an edit does not merge.
func (g *revertGuard) moveToUsersNames(files map[string]fileVersion, stale map[string]staleFile, mended map[string]fileVersion) (clashes []string) {
	for _, path := range slices.Sorted(maps.Keys(stale)) {
		s, v := stale[path], files[path]
		if s.usersName == "" || v == (fileVersion{}) {
			continue
		}
		// The session may have changed the file under that name too.
		s.user = cmp.Or(mended[s.usersName], files[s.usersName], s.user)
		if merged, ok := g.mergeStaleFile(s, v, g.objects.readBlobs([]fileVersion{s.user, v})); ok {
			mended[s.usersName], mended[path] = merged, fileVersion{}
		} else {
			clashes = append(clashes, path)
		}
	}
	return clashes
}

// mergeStaleFile merges the user's edit into v, the session's version of a stale file.
func (g *revertGuard) mergeStaleFile(s staleFile, v fileVersion, blobs blobContents) (merged fileVersion, ok bool) {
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
	return fileVersion{v.mode, g.writer.store("blob", content.Bytes())}, true
}
