package gitrepo

import "maps"

// returnedTo is for a session whose last step was a switch back to a commit that the user has made or pulled meanwhile. The
// session had that commit in its history, but may have committed on it before its files had followed. returnedTo gives the
// commit, or "", and those of the user's changes in it that the switch has written to the session's files.
func (p *placer) returnedTo(steps []integration) (commit oid, written map[string]fileChange) {
	if len(steps) == 0 {
		return "", nil
	}
	last := steps[len(steps)-1]
	checkout, _ := p.Checkouts.Find(p.Landing.GitDir)
	start, user := oid(checkout.Start.Commit), resolveRef(p.usersHead, p.live.ref)
	if !last.isOwnSwitch() || user == start || !p.objects.hasCommit(start) {
		return "", nil
	}
	wentBack := p.objects.hasCommit(last.from) && p.objects.isInHistory(last.from, last.to)
	isUsersNews := wentBack && p.objects.isInHistory(user, last.to) && !p.objects.isInHistory(start, last.to)
	if !isUsersNews || !p.stillHas(last.to) {
		return "", nil
	}
	switched := p.objects.changesBetween(last.from, last.to)
	written = p.objects.changesBetween(p.objects.mergeBase(start, last.to), last.to)
	maps.DeleteFunc(written, func(path string, _ fileChange) bool { return !switched[path].after.regular() })
	return last.to, p.keptByUser(written, last.to)
}
