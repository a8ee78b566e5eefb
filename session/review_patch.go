package session

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Patchable reports whether git's patch format can say the change: it has only files and symlinks,
// and of modes only the executable bit.
func (c *Change) Patchable() bool {
	before, after := c.Before(), c.After()
	if c.repo != nil || gitMode(before) == 0 && gitMode(after) == 0 {
		return false
	}
	attributesDiffer := before.Perm != after.Perm || before.Xattrs != after.Xattrs || before.UID != after.UID
	if c.Status == Modified && gitMode(before) == gitMode(after) && attributesDiffer {
		same, _ := tree.SameContent(before, after)
		return !same
	}
	return true
}

func gitMode(n tree.Node) uint32 {
	switch {
	case n.Kind == tree.Symlink:
		return 0o120000
	case n.Kind != tree.File:
		return 0
	case n.Perm&0o100 != 0:
		return 0o100755
	}
	return 0o100644
}

// modeGitlink is the mode that git gives a submodule.
const modeGitlink = 0o160000

// maxBinaryPatch is the largest file that a binary patch holds.
const maxBinaryPatch = 1 << 30

// Sides reads both versions for a patch. Unless whole is set, a file too large to be text stands in
// as a short binary one.
func (c *Change) Sides(whole bool) (before, after diff.Side, err error) {
	side := func(n tree.Node, path string) (s diff.Side, err error) {
		s = diff.Side{Path: strings.TrimPrefix(path, "/"), Mode: gitMode(n), Data: []byte(n.Target)}
		switch {
		case n.Kind != tree.File:
		case whole && n.Size > maxBinaryPatch:
			err = fmt.Errorf("%s is over the 1 GiB that a patch can hold", path)
		case !whole && n.Size > diff.MaxText:
			s.Data = fmt.Append([]byte{0}, n.Stamp())
		default:
			if s.Data, err = n.Bytes(); errors.Is(err, tree.ErrNoContent) {
				s.Data, err = fmt.Append([]byte{0}, n.Stamp()), nil
			}
		}
		return s, err
	}
	if before, err = side(c.Before(), cmp.Or(c.OldPath, c.Path)); err == nil {
		after, err = side(c.After(), c.Path)
	}
	for i, s := range []*diff.Side{&before, &after} {
		if c.submodules[i] != "" {
			s.Mode = modeGitlink
		}
	}
	return before, after, err
}
