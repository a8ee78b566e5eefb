package gitrepo

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// behindWorkFiles finds the files in which tip, the session's latest commit, lacks an edit of the user's that the
// session's own work tree has. Git holds no lock for most of a commit, so the files can follow the user's
// while it commits the index that it read before. changes lead from the user's commit to tip.
func (g *revertGuard) behindWorkFiles(user, tip oid, changes map[string]fileChange) map[string]staleFile {
	stale := map[string]staleFile{}
	if g.checkout.Top == "" || g.startCommit() == "" || !g.isLatestInLog(tip) {
		return stale
	}
	edited := g.objects.changesBetween(g.startCommit(), user)
	for path, c := range changes {
		if _, committed := edited[path]; !committed || !c.before.regular() || !c.after.regular() {
			continue
		}
		if s, found := g.behindWorkFile(user, path, c); found {
			stale[path] = s
		}
	}
	return stale
}

// isLatestInLog reports whether the session's work tree belongs to tip, because its HEAD last moved there.
func (g *revertGuard) isLatestInLog(tip oid) bool {
	log := g.head.lines(g.worktree + "logs/HEAD")
	if len(log) == 0 {
		return false
	}
	_, latest := g.format.parseLogEntry(log[len(log)-1])
	return g.rewriter.rewrittenID(latest) == tip
}

// behindWorkFile looks for the oldest version of a file since which the work tree has all of the user's edits, and the
// session's commit does not.
func (g *revertGuard) behindWorkFile(user oid, path string, c fileChange) (s staleFile, found bool) {
	node, err := g.Head.Stat(g.checkout.Top.Join(cmp.Or(c.movedTo, path)))
	if err != nil || !node.Exists() {
		return s, false
	}
	if own, known := asCommitted(node, nil); !known || g.format.nameOf("blob", own) == c.after.id {
		return s, false
	}
	earlier := g.earlierVersions(user, path)
	blobs := g.objects.readBlobs(append(earlier, c.before, c.after))
	users := blobs[c.before.id]
	own, _ := asCommitted(node, users)
	for _, v := range earlier {
		s = staleFile{c.before, blobs[v.id], v.mode}
		hasUsersEdits := !bytes.Equal(s.base, users) && revert.Keeps(s.base, users, own)
		if hasUsersEdits && s.isMissingFrom(c.after, blobs) {
			return s, true
		}
	}
	return s, false
}

// earlierVersions returns the versions of a file that the user's commits during the session have replaced, oldest first.
func (g *revertGuard) earlierVersions(user oid, path string) (versions []fileVersion) {
	commits := string(g.startCommit()) + ".." + string(user)
	log := g.objects.runGit("", "log", "--reverse", "--first-parent", "--raw", "--no-abbrev", "--no-renames", "--format=", commits, "--", path)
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
