package gitrepo

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxCheckoutsSearched bounds how many of the user's latest switches are compared with a session's commits.
const maxCheckoutsSearched = 20

// commitsSwitchedTo lists the commits that the user has switched or reset to since the session was made,
// the latest last. The one that is checked out now counts, in case git keeps no log.
func (g *revertGuard) commitsSwitchedTo() []oid {
	commits := g.loggedSwitches()
	if g.userCommit != "" && g.userCommit != oid(g.checkout.Start.Commit) {
		commits = append(slices.DeleteFunc(commits, func(id oid) bool { return id == g.userCommit }), g.userCommit)
	}
	return commits
}

// userStayedOnBranch reports whether the user's HEAD is as the session found it, and git has logged no switch or reset.
func (g *revertGuard) userStayedOnBranch() bool {
	return g.live.looseRef(g.worktree+"HEAD") == refValue(g.checkout.Start.Head) && len(g.loggedSwitches()) == 0
}

// userOnlyMovedOn reports whether the user has stayed on the branch where the session began, and only added commits to it.
func (g *revertGuard) userOnlyMovedOn() bool {
	return g.userStayedOnBranch() && g.startCommit() != "" && g.objects.isInHistory(g.userCommit, g.startCommit())
}

// loggedSwitches lists the commits that the reflog shows the user to have switched or reset to since the session
// was made, the latest last.
func (g *revertGuard) loggedSwitches() (commits []oid) {
	for _, line := range slices.Backward(g.live.lines(g.worktree + "logs/HEAD")) {
		if logTime(line) < g.Began.Unix() || len(commits) == maxCheckoutsSearched {
			break
		}
		_, to := g.format.parseLogEntry(line)
		if g.logsSwitch(line) && !slices.Contains(commits, to) && g.objects.hasCommit(to) {
			commits = append(commits, to)
		}
	}
	slices.Reverse(commits)
	return commits
}

// logsSwitch reports whether an entry of HEAD's reflog is a switch or a reset to another commit.
func (g *revertGuard) logsSwitch(line string) bool {
	from, to := g.format.parseLogEntry(line)
	action, _, _ := strings.Cut(logMessage(line), ": ")
	return from != to && (action == "checkout" || action == "reset")
}

// spareEarlierWork takes out of stale the edits that the session had committed before the user switched to a branch
// with the same. Until that switch, the user's commits must have had parent's version of the file.
func (g *revertGuard) spareEarlierWork(parent, tip oid, stale map[string]staleFile) {
	mayHaveShown, searched := map[string]fileChange{}, 0
	for _, line := range g.live.lines(g.worktree + "logs/HEAD") {
		if logTime(line) < g.Began.Unix() || !g.logsSwitch(line) {
			continue
		}
		from, to := g.format.parseLogEntry(line)
		checkedOut := []oid{g.startCommit(), from, to}
		isPruned := slices.ContainsFunc(checkedOut, func(id oid) bool { return !g.objects.hasCommit(id) })
		if searched++; isPruned || searched > maxCheckoutsSearched {
			return
		}
		maps.Copy(mayHaveShown, g.objects.changesBetween(parent, g.startCommit()))
		maps.Copy(mayHaveShown, g.objects.changesBetween(parent, from))
		if own := g.lastCommitBefore(logTime(line), parent, tip); own != "" {
			for path := range g.filesFromOtherBranch(parent, to, own) {
				if _, shown := mayHaveShown[path]; !shown {
					delete(stale, path)
				}
			}
		}
		maps.Copy(mayHaveShown, g.objects.changesBetween(parent, to))
	}
}

// lastCommitBefore returns the latest of the commits after parent, up to tip, that the session made before a Unix
// time, or "". Git counts whole seconds, so a commit of the same second is not before.
func (g *revertGuard) lastCommitBefore(second int64, parent, tip oid) oid {
	for line := range strings.Lines(g.objects.runGit("", "rev-list", "--first-parent", "--timestamp", string(parent)+".."+string(tip))) {
		date, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		made, _ := strconv.ParseInt(date, 10, 64) // A date that cannot be read is 0, and proves nothing.
		if g.Began.Unix() <= made && made < second {
			return oid(id)
		}
	}
	return ""
}
