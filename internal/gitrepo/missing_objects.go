package gitrepo

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// MissingObjects lists the files of git's and Git LFS's objects that the real repository at common has,
// and a session whose files are head lacks. A session on a snapshot needs them to read the user's commits.
func MissingObjects(ctx context.Context, head tree.Reader, common tree.Path) (missing []tree.Path, err error) {
	repo := newComparison(ctx, unchangedSides(common, head))
	for _, dir := range []string{"objects", lfsObjects} {
		repo.live.walk(dir, func(rel string, n tree.Node) {
			_, isLFS := lfsIDAt(rel)
			isObject := n.Kind == tree.File && (isLFS || isObjectFile(rel))
			if isObject && !repo.head.stat(rel).Exists() {
				missing = append(missing, common.Join(rel))
			}
		})
	}
	return missing, repo.err
}
