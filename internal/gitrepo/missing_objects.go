package gitrepo

import (
	"context"
	"time"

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

// HiddenObjects lists the loose objects that the real repository at common has gained since a time, and that a session
// on overlay does not see. A `git gc` there removes the directories of loose objects, which hides the real ones.
func HiddenObjects(ctx context.Context, head tree.Reader, common tree.Path, since time.Time) (hidden []tree.Path, err error) {
	repo := newComparison(ctx, unchangedSides(common, head))
	if repo.showsThrough("objects") {
		return nil, repo.err
	}
	isRecent := func(rel string) bool { return repo.live.stat(rel).Mtime >= since.UnixNano() }
	for _, name := range repo.live.list("objects") {
		dir := "objects/" + name
		if holdsLoose := len(name) == 2; !holdsLoose || !isRecent(dir) || repo.showsThrough(dir) {
			continue
		}
		for _, file := range repo.live.list(dir) {
			if rel := dir + "/" + file; isObjectFile(rel) && isRecent(rel) && !repo.head.stat(rel).Exists() {
				hidden = append(hidden, common.Join(rel))
			}
		}
	}
	return hidden, repo.err
}
