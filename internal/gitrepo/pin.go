package gitrepo

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Pin hard-links the objects of a real repository into dir, for Sides.Pinned. On overlay a session
// builds on objects that only the real repository holds, and the user's gc, which knows nothing of
// the session's refs, may prune them. Where links cannot be made it does nothing: pruning is then
// a conflict. It can be repeated.
func Pin(gitDir, dir tree.Path) error {
	subs, err := tree.Live().List(gitDir.Join("objects"))
	if err != nil {
		return err
	}
	for _, sub := range subs {
		names, err := tree.Live().List(gitDir.Join("objects/" + sub))
		if err != nil {
			return err
		}
		if len(names) == 0 || sub == "info" {
			continue
		}
		if err := os.MkdirAll(string(dir.Join(sub)), 0o700); err != nil {
			return err
		}
		for _, name := range names {
			rel := "objects/" + sub + "/" + name
			if !holdsObjects(rel) {
				continue
			}
			err := os.Link(string(gitDir.Join(rel)), string(dir.Join(sub+"/"+name)))
			switch {
			case errors.Is(err, unix.EXDEV), errors.Is(err, unix.EPERM), errors.Is(err, unix.ENOTSUP):
				return nil
			case err != nil && !errors.Is(err, os.ErrExist) && !tree.Missing(err):
				return err
			}
		}
	}
	return nil
}
