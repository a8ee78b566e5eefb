package gitrepo

import (
	"context"
	"path"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// UsersHead is what git in a session calls the user's HEAD. The ref is no change, and never lands.
const UsersHead = "wouldbe/HEAD"

const usersHeadRef = "refs/" + UsersHead

// IsUsersHead reports whether p is the file of UsersHead in the repository at common, or its directory.
func IsUsersHead(common, p tree.Path) bool {
	ref := common.Join(usersHeadRef)
	return p == ref || p == ref.Dir()
}

// ShowUsersHead plans the edits that point UsersHead at the user's commit, in the repository at common of
// a session whose files are head. A ref that does not exist yet is made only if it is wanted. The ref and
// its directory become their own bases.
func ShowUsersHead(ctx context.Context, head tree.Reader, common tree.Path, user Position, wanted bool) ([]HeadEdit, error) {
	repo := newComparison(ctx, unchangedSides(common, head))
	if user.Commit == "" || !isRepo(head, common) || repo.head.hasReftable() {
		return nil, nil
	}
	now := repo.head.looseRef(usersHeadRef)
	isUnneeded := !wanted && now == "" && repo.head.packedValue(usersHeadRef) == ""
	if now == refValue(user.Commit) || isUnneeded {
		return nil, nil
	}
	var edits []HeadEdit
	if dir := path.Dir(usersHeadRef); !repo.head.stat(dir).Exists() {
		like := repo.live.stat("objects")
		n := tree.Node{Entry: tree.Entry{Kind: tree.Directory, Perm: like.Perm, UID: like.UID, GID: like.GID}}
		edits = append(edits, HeadEdit{Path: common.Join(dir), Base: n, Head: n})
	} else if !repo.head.stat(dir).IsDir() || repo.head.stat(usersHeadRef).IsDir() {
		return nil, nil // The name is taken.
	}
	n := newEditPlan(repo).newFile().WithBytes([]byte(user.Commit + "\n"))
	if conflict, err := repo.outcome(); conflict != "" || err != nil {
		return nil, err
	}
	return append(edits, HeadEdit{Path: common.Join(usersHeadRef), Base: n, Head: n}), nil
}
