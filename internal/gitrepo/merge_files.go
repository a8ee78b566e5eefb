package gitrepo

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A fileMerger plans the files of a git directory that are compared whole, such as MERGE_HEAD and description.
type fileMerger struct {
	*comparison
	edits *editPlan
}

// mergeFiles plans the paths that are compared as whole files.
func (m *fileMerger) mergeFiles() {
	var emptied []string
	repacked := !m.Undo && m.sessionRepacked()
	for _, c := range []pathClass{containerDir, operationState, disposableFile, settingsFile} {
		for _, rel := range m.byClass[c] {
			worktree, _ := classify(rel)
			switch {
			case worktree != "" && !m.existsEverywhere(worktree):
			case repacked && strings.HasPrefix(rel, "rr-cache") && !m.head.stat(rel).Exists():
				// A gc in the session does not remove the user's recorded resolutions, just as it removes no objects.
			case m.base.stat(rel).IsDir() && !m.head.stat(rel).Exists():
				emptied = append(emptied, rel)
			case m.base.sameAs(m.live, rel):
				m.edits.copyFromSession(rel)
			case rel == "info/exclude" && m.live.stat(rel).Kind == tree.File:
				m.mergeExclude()
			case c != disposableFile && c != containerDir && !m.head.sameAs(m.live, rel):
				m.refuse("you and the session both changed %s", rel)
			}
		}
	}
	slices.Sort(emptied)
	for _, rel := range slices.Backward(emptied) {
		if _, c := classify(rel); c != containerDir || rel == "worktrees" {
			m.edits.removeIfEmptied(rel)
		}
	}
}

// mergeExclude plans info/exclude when both sides have changed it. The user's patterns come first.
func (m *fileMerger) mergeExclude() {
	const rel = "info/exclude"
	patterns := func(data []byte) []string {
		if len(data) > 0 && data[len(data)-1] != '\n' {
			data = append(slices.Clip(data), '\n')
		}
		return slices.Collect(strings.Lines(string(data)))
	}
	live := patterns(m.live.read(rel))
	if merged := mergeLines(patterns(m.base.read(rel)), live, patterns(m.head.read(rel)), true); !slices.Equal(merged, live) {
		m.edits.write(rel, []byte(strings.Join(merged, "")))
	}
}
