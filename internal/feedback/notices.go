package feedback

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxNotices is how many undelivered notices are kept. Without an agent, nobody ever takes them.
const maxNotices = 20

const readAgain = " Read them again before you rely on what you remember."

// Rewound records that a rewind to a checkpoint has changed some paths.
func Rewound(h *head.Head, checkpoint string, changed []tree.Path) {
	if names := namesOf(h, changed); len(names) > 0 {
		queue(h, "I rewound the session to its checkpoint "+checkpoint+", which changed these files: "+listPaths(names)+"."+readAgain)
	}
}

// Refreshed records that a refresh has changed some paths, and has rebased so many commits.
func Refreshed(h *head.Head, changed []tree.Path, rebased int) {
	var sentences []string
	if names := namesOf(h, changed); len(names) > 0 {
		sentences = append(sentences, "A refresh brought my own later edits into these files: "+listPaths(names)+"."+readAgain)
	}
	if rebased > 0 {
		sentences = append(sentences, "A refresh rebased your "+text.Count(rebased, "commit")+" on mine, so the hashes have changed.")
	}
	if len(sentences) > 0 {
		queue(h, strings.Join(sentences, " "))
	}
}

// namesOf returns the paths as they are shown, without caches, git's own files, and directories that hold others.
func namesOf(h *head.Head, paths []tree.Path) (names []string) {
	paths = slices.Compact(slices.SortedFunc(slices.Values(paths), tree.Path.Compare))
	for i, p := range paths {
		holdsNext := i+1 < len(paths) && paths[i+1].In(p)
		isGits := strings.Contains(string(p)+"/", "/.git/")
		if !holdsNext && !isGits && !h.Places.Scratch(p) {
			names = append(names, h.Workspace.DisplayPath(p))
		}
	}
	return names
}

// queue stores a notice. What the notice tells of has happened, so a failure here is only reported.
func queue(h *head.Head, notice string) {
	l, err := read(h.Handle)
	if err == nil {
		oldest := slices.IndexFunc(l.Queued, func(i Item) bool { return i.Kind == KindNotice })
		if len(l.Queued) >= maxNotices && oldest >= 0 {
			l.Queued = slices.Delete(l.Queued, oldest, oldest+1)
		}
		l.Queued = append(l.Queued, Item{Kind: KindNotice, Text: notice})
		err = l.write(h)
	}
	if err != nil {
		h.Workspace.Notify("the session's agent will not be told of this: %v", err)
	}
}
