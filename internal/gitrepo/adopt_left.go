package gitrepo

import (
	"maps"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// leftByBoth is for a session and a user who have each gone to a history without the commit that the bases go with. It
// returns the latest ancestor of that commit that either still has, or "", and the edits that lead back to it on both sides.
func (p *placer) leftByBoth(steps []integration, top tree.Path) (ancestor oid, undone map[string]fileChange) {
	found, user := p.baseCommit(), resolveRef(p.usersHead, p.live.ref)
	if len(steps) == 0 || user == "" || !p.objects.hasCommit(found) || p.objects.isInHistory(user, found) {
		return "", nil
	}
	before, after := p.ends(steps, top)
	areKnown := p.objects.hasCommit(before) && p.objects.hasCommit(after)
	if !areKnown || !p.objects.isInHistory(before, found) || p.objects.isInHistory(after, found) {
		return "", nil
	}
	ancestor, usersFork := p.objects.mergeBase(found, after), p.objects.mergeBase(found, user)
	if ancestor == "" || usersFork == "" || !p.stillHas(after) {
		return "", nil
	}
	if p.objects.isInHistory(usersFork, ancestor) {
		ancestor = usersFork
	}
	undone = p.objects.changesBetween(found, ancestor)
	maps.DeleteFunc(undone, func(_ string, c fileChange) bool { return !c.before.regular() || !c.after.regular() })
	return ancestor, p.keptByUser(p.keptIn(after, undone, ancestor), ancestor)
}
