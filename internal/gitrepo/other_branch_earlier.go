package gitrepo

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// spareWorkBeforeAnyMove takes out of stale the files that the session had last committed before the user's HEAD moved at
// all. The work tree had shown no other branch by then, whatever the bases have since become.
func (g *otherBranchGuard) spareWorkBeforeAnyMove(parent, tip oid, stale map[string]staleFile) {
	log := g.live.lines(g.worktree + "logs/HEAD")
	first := slices.IndexFunc(log, func(line string) bool {
		from, to := g.format.parseLogEntry(line)
		return from != to && from == g.startCommit() && logTime(line) >= g.Began.Unix()
	})
	if first < 0 {
		return
	}
	if own := g.lastCommitBefore(logTime(log[first]), parent, tip); own != "" {
		later := g.objects.changesBetween(own, tip)
		maps.DeleteFunc(stale, func(path string, _ staleFile) bool { return later[path] == fileChange{} })
	}
}

// spareEarlierWork takes out of stale the edits that the session had committed before the user switched to a branch
// with the same. Until that switch, the user's commits must have had parent's version of the file.
func (g *otherBranchGuard) spareEarlierWork(parent, tip oid, stale map[string]staleFile) {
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
func (g *otherBranchGuard) lastCommitBefore(second int64, parent, tip oid) oid {
	for line := range strings.Lines(g.objects.runGit("", "rev-list", "--first-parent", "--timestamp", string(parent)+".."+string(tip))) {
		date, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		made, _ := strconv.ParseInt(date, 10, 64) // A date that cannot be read is 0, and proves nothing.
		if g.Began.Unix() <= made && made < second {
			return oid(id)
		}
	}
	return ""
}
