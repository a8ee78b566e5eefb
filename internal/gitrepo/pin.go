package gitrepo

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Besides git's objects, the directory that Pin fills holds the LFS objects by name, and the shallow
// boundaries.
const pinnedLFS, pinnedShallow = "lfs", "shallow"

// Pin hard-links the objects of a real repository into dir, for Sides.Pinned. On overlay a session builds
// on objects that only the real repository holds. The user's gc knows nothing of the session's refs, and
// may prune those objects. The same goes for LFS objects and shallow boundaries.
//
// Where links cannot be made Pin does nothing, and pruning the objects then causes a conflict. Pin can be
// called again on the same directory.
func Pin(gitDir, dir tree.Path) error {
	err := pinBoundaries(gitDir, dir)
	if err == nil {
		err = pinGitObjects(gitDir, dir)
	}
	if err == nil {
		err = pinLFSObjects(gitDir, dir)
	}
	if errors.Is(err, unix.EXDEV) || errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOTSUP) {
		return nil
	}
	return err
}

// pinBoundaries adds the repository's boundaries to those that are pinned already.
func pinBoundaries(gitDir, dir tree.Path) error {
	n, err := tree.Live().Stat(gitDir.Join("shallow"))
	if err != nil || n.Kind != tree.File || n.Size > maxMetadata {
		return err
	}
	now, err := os.ReadFile(string(gitDir.Join("shallow")))
	if tree.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	file := string(dir.Join(pinnedShallow))
	pinned, err := os.ReadFile(file)
	if err != nil && !tree.Missing(err) {
		return err
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	all := strings.Fields(string(pinned))
	all = append(all, without(strings.Fields(string(now)), all, itself)...)
	if err := os.WriteFile(file+".new", []byte(strings.Join(all, "\n")), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

func pinGitObjects(gitDir, dir tree.Path) error {
	subs, err := tree.Live().List(gitDir.Join("objects"))
	if err != nil {
		return err
	}
	for _, sub := range subs {
		names, err := tree.Live().List(gitDir.Join("objects/" + sub))
		if err != nil {
			return err
		}
		for _, name := range names {
			if rel := "objects/" + sub + "/" + name; isObjectFile(rel) {
				if err := pinFile(gitDir.Join(rel), dir.Join(sub+"/"+name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func pinLFSObjects(gitDir, dir tree.Path) error {
	return tree.Walk(tree.Live(), gitDir.Join(lfsObjects), func(p tree.Path, n tree.Node) error {
		if id, ok := lfsIDAt(p.Rel(gitDir)); ok && n.Kind == tree.File {
			return pinFile(p, dir.Join(pinnedLFS).Join(string(id)))
		}
		return nil
	})
}

// pinFile links a file, unless it is pinned already or has just been removed.
func pinFile(from, to tree.Path) error {
	err := os.Link(string(from), string(to))
	if tree.Missing(err) {
		if err = os.MkdirAll(string(to.Dir()), 0o700); err == nil {
			err = os.Link(string(from), string(to))
		}
	}
	if errors.Is(err, os.ErrExist) || tree.Missing(err) {
		return nil
	}
	return err
}
