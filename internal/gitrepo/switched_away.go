package gitrepo

import "slices"

// commitLostBySwitch returns a commit in the history of the user's tip that the session once had, and that a switch
// to another branch has taken out of its files. It returns "" if there is none. To land such files on the user's
// branch would revert that commit.
func (c *comparison) commitLostBySwitch(own worktreeChange, tip oid) oid {
	if own.head.from == own.head.to || own.to == "" || tip == "" {
		return ""
	}
	// A switch to a new orphan branch is in no reflog.
	if isUnrelated := own.from != "" && c.objects.mergeBase(own.from, own.to) == ""; isUnrelated {
		return c.objects.mergeBase(own.from, tip)
	}
	for _, line := range c.sessionsLog(own.worktree) {
		from, to := c.format.parseLogEntry(line)
		if !logsCheckout(line) || !c.objects.hasCommit(from) || !c.objects.hasCommit(to) {
			continue
		}
		shared := c.objects.mergeBase(from, tip)
		if shared != "" && !c.objects.isInHistory(to, shared) && !c.objects.isInHistory(own.to, shared) {
			return shared
		}
	}
	return ""
}

// onlyCommitted reports whether the session has done nothing to a worktree's HEAD but commit. If that HEAD is
// detached, it was the user who detached it.
func (c *comparison) onlyCommitted(worktree string) bool {
	log := c.sessionsLog(worktree)
	return len(log) > 0 && !slices.ContainsFunc(log, func(line string) bool { return !logsCommit(line) })
}
