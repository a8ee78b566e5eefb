package plan

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// baseBeforeVisit returns a file's base without the changes of a commit that the user has only visited. It returns
// false if the base does not have them, or if they cannot be taken out.
func baseBeforeVisit(pair *base.Pair, file gitrepo.AdoptedFile, live tree.Node) (tree.Node, bool) {
	isUnchanged, _ := change.Equal(pair.Base, pair.Head) // A file that cannot be read keeps its base.
	if isUnchanged && file.IsStagedAsEarlier {
		if file.IsReal {
			return live, true
		}
		return likeWorkFile(file.Stored, *pair.Head), true
	}
	visitedFile, originalFile := likeWorkFile(file.Earlier, *pair.Base), likeWorkFile(file.Stored, *pair.Base)
	if isVisited, _ := tree.SameContent(*pair.Base, visitedFile); isVisited && visitedFile.Exists() {
		return originalFile, true
	}
	visited, visitedIsText := change.Text(&visitedFile)
	original, originalIsText := change.Text(&originalFile)
	built, builtIsText := change.Text(pair.Base)
	if allText := visitedIsText && originalIsText && builtIsText; !allText {
		return tree.Node{}, false
	}
	merged := diff.Merge(visited, built, original)
	return pair.Base.WithBytes(merged.Bytes()), merged.Clean()
}

// hasLostVisitedFile reports whether a stopped session no longer has a file as it merged it, only because a resume or
// a refresh has given it what the user did to the file during their visit. pair is nil if the session has let go of the file.
func hasLostVisitedFile(h *head.Head, p tree.Path, pair *base.Pair, file gitrepo.AdoptedFile, live tree.Node) bool {
	area := h.AreaOf(p)
	canRestore := !h.Running && area != nil && !h.Places.Excludes(p) && !live.IsDir()
	if !file.IsDueToLand || !file.IsReal || !canRestore || h.Bases.Get(p).Landed {
		return false
	}
	if pair == nil {
		return !area.IsFrozen()
	}
	// A file that cannot be read counts as changed by the session, and is left alone.
	isUnchanged, _ := change.Equal(pair.Base, pair.Head)
	isPutBack, _ := change.Equal(pair.Head, &live)
	isAsMerged, _ := tree.SameContent(*pair.Head, likeWorkFile(file.Earlier, *pair.Head))
	return isUnchanged && !pair.Unknown && pair.Head.Kind == tree.File && !isPutBack && !isAsMerged
}

// restoreVisitedFile returns the amendments that make the merged version of a file a pending change again. It returns none
// if the session has no directory for the file.
func restoreVisitedFile(h *head.Head, p tree.Path, file gitrepo.AdoptedFile, live tree.Node) (amendments []head.Amendment, err error) {
	missing, blocked, err := missingDirs(h.View(), p.Dir())
	if err != nil || blocked {
		return nil, err
	}
	for _, dir := range slices.Backward(missing) {
		a, err := h.PutAmendment(dir, disk.PlainDir(), tree.Node{})
		if err != nil {
			return nil, err
		}
		amendments = append(amendments, a)
	}
	a, err := h.PutAmendment(p, likeWorkFile(file.Earlier, live), live)
	return append(amendments, a), err
}
