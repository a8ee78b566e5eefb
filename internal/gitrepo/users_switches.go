package gitrepo

import (
	"slices"
	"strings"
)

// maxCheckoutsSearched bounds how many of the user's latest switches are compared with a session's commits.
const maxCheckoutsSearched = 20

// commitsSwitchedTo lists the commits that the user has switched or reset to since the session was made, and then the
// latest that they have gone on to from there. The one that is checked out now is last, even if git keeps no log.
func (u *usersWorktree) commitsSwitchedTo() []oid {
	commits := u.loggedSwitches()
	for _, id := range u.reachedAfterSwitch() {
		if !slices.Contains(commits, id) && u.objects.hasCommit(id) {
			commits = append(commits, id)
		}
	}
	if u.userCommit != "" && u.userCommit != oid(u.checkout.Start.Commit) {
		commits = append(slices.DeleteFunc(commits, func(id oid) bool { return id == u.userCommit }), u.userCommit)
	}
	return commits
}

// reachedAfterSwitch lists the latest commits that the user has had checked out since their first switch, the latest last.
// It returns nil unless they have switched to another commit. If they have, the list starts at their first checkout, even one
// such as `git switch -c` that stayed at the same commit.
func (u *usersWorktree) reachedAfterSwitch() (commits []oid) {
	log := u.live.lines(u.worktree + "logs/HEAD")
	isRecent := func(line string) bool { return logTime(line) >= u.Began.Unix() }
	isSwitch := func(line string) bool { return isRecent(line) && u.logsSwitch(line) }
	if !slices.ContainsFunc(log, isSwitch) {
		return nil
	}
	first := slices.IndexFunc(log, func(line string) bool { return isSwitch(line) || isRecent(line) && logsCheckout(line) })
	for _, line := range log[first:] {
		_, to := u.format.parseLogEntry(line)
		commits = append(commits, to)
	}
	return commits[max(len(commits)-maxCheckoutsSearched, 0):]
}

// checkedOutSinceStart lists the commits that the user has had checked out since the session was made, without those on
// which they have only committed. known is false if the reflog does not tell, or if they are too many.
func (u *usersWorktree) checkedOutSinceStart() (commits []oid, known bool) {
	for _, line := range u.live.lines(u.worktree + "logs/HEAD") {
		from, to := u.format.parseLogEntry(line)
		if logTime(line) < u.Began.Unix() || slices.Contains(commits, to) {
			continue
		}
		if strings.HasPrefix(logMessage(line), "commit: ") {
			commits = slices.DeleteFunc(commits, func(id oid) bool { return id == from })
		}
		commits = append(commits, to)
		if len(commits) > maxCheckoutsSearched {
			return nil, false
		}
	}
	isPruned := func(id oid) bool { return !u.objects.hasCommit(id) }
	isLogged := u.startCommit() != "" && slices.Contains(commits, u.userCommit)
	return commits, isLogged && !slices.ContainsFunc(commits, isPruned)
}

// checkedOutSince lists the commits that the user has had checked out since a Unix time. Git counts whole seconds, so a
// commit that they left within that second is taken to be from before it.
func (u *usersWorktree) checkedOutSince(second int64) []oid {
	commits := []oid{u.userCommit}
	for _, line := range u.live.lines(u.worktree + "logs/HEAD") {
		from, to := u.format.parseLogEntry(line)
		if logTime(line) >= second {
			commits = append(commits, to)
		}
		if logTime(line) > second {
			commits = append(commits, from)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(commits)))
}

// usersTipsBefore lists the commits at which the user has taken a kind of step in a worktree since the session was made, the
// latest first.
func (c *comparison) usersTipsBefore(worktree string, logsStep func(line string) bool) (tips []oid) {
	for _, line := range slices.Backward(c.live.lines(worktree + "logs/HEAD")) {
		if logTime(line) < c.Began.Unix() || len(tips) == maxCheckoutsSearched {
			break
		}
		if from, _ := c.format.parseLogEntry(line); logsStep(line) && !slices.Contains(tips, from) && c.objects.hasCommit(from) {
			tips = append(tips, from)
		}
	}
	return tips
}

// userStayedOnBranch reports whether the user's HEAD is as the session found it, and git has logged no switch or reset.
func (u *usersWorktree) userStayedOnBranch() bool {
	return u.live.looseRef(u.worktree+"HEAD") == refValue(u.checkout.Start.Head) && len(u.loggedSwitches()) == 0
}

// userCheckedOutOther reports whether the user is on another branch than where the session began, or has been.
func (u *usersWorktree) userCheckedOutOther() bool {
	isRecentCheckout := func(line string) bool {
		return logTime(line) >= u.Began.Unix() && logsCheckout(line) && u.logsSwitch(line)
	}
	isOnOther := u.live.looseRef(u.worktree+"HEAD") != refValue(u.checkout.Start.Head)
	return isOnOther || slices.ContainsFunc(u.live.lines(u.worktree+"logs/HEAD"), isRecentCheckout)
}

// userOnlyMovedOn reports whether the user has stayed on the branch where the session began, and only added commits to it.
func (u *usersWorktree) userOnlyMovedOn() bool {
	return u.userStayedOnBranch() && u.startCommit() != "" && u.objects.isInHistory(u.userCommit, u.startCommit())
}

// loggedSwitches lists the commits that the reflog shows the user to have switched or reset to since the session
// was made, the latest last.
func (u *usersWorktree) loggedSwitches() (commits []oid) {
	for _, line := range slices.Backward(u.live.lines(u.worktree + "logs/HEAD")) {
		if logTime(line) < u.Began.Unix() || len(commits) == maxCheckoutsSearched {
			break
		}
		_, to := u.format.parseLogEntry(line)
		if u.logsSwitch(line) && !slices.Contains(commits, to) && u.objects.hasCommit(to) {
			commits = append(commits, to)
		}
	}
	slices.Reverse(commits)
	return commits
}

// logsSwitch reports whether an entry of HEAD's reflog is a switch or a reset to another commit.
func (u *usersWorktree) logsSwitch(line string) bool {
	from, to := u.format.parseLogEntry(line)
	action, _, _ := strings.Cut(logMessage(line), ": ")
	return from != to && (action == "checkout" || action == "reset")
}
