package gitrepo

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An integration is a move of the session's HEAD that may have brought another commit's files into its work tree.
type integration struct {
	worktree string
	from, to oid
	// isJump means a switch or a reset.
	isJump bool
	// needsProof means that the reflog does not tell. Git logs a soft reset like a hard one. On an overlay, an entry that
	// the user's log has too may be theirs, or the same pull on both sides within one second.
	needsProof bool
	// earliest is the earliest time, in nanoseconds, at which the move can have been made.
	earliest int64
	// isTimedExactly means that earliest is when it was made, and not only the start of that second.
	isTimedExactly bool
	// resetAt is the Unix time of a reset that is certainly the session's, and otherwise 0.
	resetAt int64
}

// integrations lists the session's rebases, merges, pulls, switches and resets in a worktree, oldest first.
func (c *comparison) integrations(worktree string) (found []integration) {
	log := worktree + "logs/HEAD"
	if !c.changed[log] {
		return nil
	}
	onlySessions := map[string]bool{}
	for _, line := range c.sessionsLog(worktree) {
		onlySessions[line] = true
	}
	for _, line := range without(c.head.lines(log), c.base.lines(log), itself) {
		logs := func(action string) bool { return strings.HasPrefix(logMessage(line), action) }
		from, to := c.format.parseLogEntry(line)
		merges := slices.ContainsFunc([]string{"rebase", "merge", "pull", "commit (merge)"}, logs)
		jumps := from != to && slices.ContainsFunc([]string{"checkout", "reset"}, logs)
		if merges || jumps {
			mayBeUsers := !c.Frozen && !onlySessions[line]
			step := integration{worktree: worktree, from: from, to: to, isJump: jumps, needsProof: logs("reset") || mayBeUsers}
			step.earliest = time.Unix(logTime(line), 0).UnixNano()
			if logs("reset") && !mayBeUsers {
				step.resetAt = logTime(line)
			}
			found = append(found, step)
		}
	}
	c.timeLastSwitch(worktree, found)
	return found
}

// timeLastSwitch gives the last of steps its exact time, if that is a switch. The reflog counts whole seconds, but the switch
// has written the session's HEAD.
func (c *comparison) timeLastSwitch(worktree string, steps []integration) {
	if len(steps) == 0 || !c.changed[worktree+"HEAD"] {
		return
	}
	last, written := &steps[len(steps)-1], c.head.stat(worktree+"HEAD").Mtime
	isSameSecond := last.earliest <= written && written < last.earliest+int64(time.Second)
	if last.isOwnSwitch() && isSameSecond {
		last.earliest, last.isTimedExactly = written, true
	}
}

// replacedBase reports whether a file's base was there before a step, so that the step can have written over it.
func (step integration) replacedBase(file WorkFile) bool {
	return file.Base.Ctime != 0 && file.Base.Ctime < step.earliest
}

// isOwnSwitch reports whether the step is certainly a switch of the session's.
func (step integration) isOwnSwitch() bool { return step.isJump && !step.needsProof }

// ends returns the session's commit before the first of steps that moved its files, and the one after the last.
// The files are at top.
func (c *comparison) ends(steps []integration, top tree.Path) (before, after oid) {
	movedFiles := func(step integration) bool { return c.movedFiles(step, top) }
	first := slices.IndexFunc(steps, movedFiles)
	if first < 0 {
		return "", ""
	}
	last := len(steps) - 1
	for last > first && !movedFiles(steps[last]) {
		last--
	}
	return steps[first].from, steps[last].to
}

// movedFiles reports whether a step has checked out its commit's files, which are at top.
func (c *comparison) movedFiles(step integration, top tree.Path) bool {
	return !step.needsProof || c.filesShow(step, top)
}

// filesShow reports whether the session's files prove that a step has checked out its commit. The session must have
// written each file that the commit edits, and one of them in a way that nothing else explains.
func (c *comparison) filesShow(step integration, top tree.Path) (proven bool) {
	if !c.objects.hasCommit(step.from) || !c.objects.hasCommit(step.to) {
		return false
	}
	edits := c.objects.changesBetween(c.objects.mergeBase(step.from, step.to), step.to)
	var versions []fileVersion
	written := map[string]WorkFile{}
	for path, edit := range edits {
		if file, isWritten := c.File(top.Join(path)); isWritten {
			written[path], versions = file, append(versions, edit.before, edit.after)
		} else if edit.before.regular() && edit.after.regular() {
			return false
		}
	}
	blobs := c.objects.readBlobs(versions)
	for path, file := range written {
		own, err := c.Head.Stat(top.Join(path))
		c.fail(err)
		if file.cameFrom(own, blobs[edits[path].before.id], blobs[edits[path].after.id]) || c.resetWrote(step, path, edits[path].after) {
			return true
		}
	}
	return len(written) > 0 && c.resetRestoredSome(step, top)
}

// resetRestoredSome reports whether a step is a reset that has written any file of its commit. That may be one which the commit
// leaves alone, and in which the reset has thrown away an edit.
func (c *comparison) resetRestoredSome(step integration, top tree.Path) bool {
	if step.resetAt == 0 {
		return false
	}
	for path, v := range c.objects.filesOf(step.to) {
		if !c.resetWrote(step, path, v) {
			continue
		}
		if _, isWritten := c.File(top.Join(path)); isWritten {
			return true
		}
	}
	return false
}

// resetWrote reports whether the session's index shows that a step is a reset that has written v to the file at path. Only a
// hard reset records a file's time there, and it does so just before it writes the reflog.
func (c *comparison) resetWrote(step integration, path string, v fileVersion) bool {
	own, users := c.head.index(step.worktree), c.live.index(step.worktree)
	if step.resetAt == 0 || !v.regular() || !own.holds(path, v) {
		return false
	}
	written := own[path][0].stat
	isUsersEntry := users.holds(path, v) && users[path][0].stat.modified() == written.modified()
	secondsBefore := step.resetAt - int64(written.mtime)
	return !isUsersEntry && (secondsBefore == 0 || secondsBefore == 1)
}

// cameFrom reports whether own, the session's version of the file, was made from a commit that changes it from before
// to after. It then has more of that edit than its base has, or it was written and has exactly the old content again.
func (f WorkFile) cameFrom(own tree.Node, before, after []byte) bool {
	base, baseKnown := asCommitted(f.Base, before)
	content, ownKnown := asCommitted(own, after)
	if f.Unknown || !baseKnown || !ownKnown {
		return false
	}
	gainedEdit := revert.Lines(before, after, content) < revert.Lines(before, after, base)
	wentAndCameBack := own.Exists() && bytes.Equal(content, before) && bytes.Equal(base, before)
	return gainedEdit || wentAndCameBack
}
