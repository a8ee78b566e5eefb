package plan

import (
	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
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
