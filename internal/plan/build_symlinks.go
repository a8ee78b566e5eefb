package plan

import (
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// withheldBy is change.Plan.Withheld, and also has the symlinks that are no change although the session has had
// another: those that it has put back, or has from another branch.
func withheldBy(survey *Survey, picks change.Picks) []tree.Edit {
	withheld := survey.Files.Withheld(picks)
	for _, pair := range survey.Pairs {
		if pair.Head.Kind != tree.Symlink || survey.Files.Find(pair.Path) != nil {
			continue
		}
		live, _ := tree.Live().Stat(pair.Path) // A link that cannot be looked at leads to nothing to touch.
		hadAnother := pair.Head.Target != live.Target || pair.Head.Mtime > live.Mtime
		if live.Kind == tree.Symlink && hadAnother {
			withheld = append(withheld, tree.Edit{Path: pair.Path, Old: live, New: *pair.Head})
		}
	}
	return withheld
}

// restoredLinks returns the symlinks that amendments put in the place of something else. Old is the link that comes
// back, and New is what the session has now.
func restoredLinks(h *head.Head, survey *Survey, amendments []head.Amendment) (links []tree.Edit) {
	view := mtime.StatIn(h.View())
	for _, a := range amendments {
		p := a.Record.Path
		restored := tree.Node{Entry: a.Head.Entry}
		if c := survey.Files.Find(p); c != nil && followsReal(a) {
			restored = *c.Live
		}
		if restored.Kind != tree.Symlink {
			continue
		}
		if own := view(p); own.Target != restored.Target {
			links = append(links, tree.Edit{Path: p, Old: restored, New: own})
		}
	}
	return links
}

// statAfter returns the head as it is once amendments have been applied. index has the place of each path's amendment.
func statAfter(h *head.Head, amendments []head.Amendment, index map[tree.Path]int) mtime.StatFunc {
	view, live := mtime.StatIn(h.View()), mtime.StatIn(tree.Live())
	return func(p tree.Path) tree.Node {
		switch i, amended := index[p]; {
		case amended && followsReal(amendments[i]):
			return live(p)
		case amended && amendments[i].Action == head.SetVersion:
			return h.Blobs.Node(amendments[i].Head)
		}
		return view(p)
	}
}

func followsReal(a head.Amendment) bool {
	return a.Action == head.FollowReal || a.Action == head.FollowRealTree
}
