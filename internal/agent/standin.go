package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A StandIn replaces an agent's directory where home cannot be captured, for an agent that must
// create files there. It is a private directory of links to the real entries, so logins and
// transcripts are still the real ones, and settings are still read-only.
type StandIn struct {
	// Variable points the agent at a directory, and it looks for Suffix below that.
	Variable, Suffix string
	Real             tree.Path
}

func (s *State) addStandIn(p Preset, at Places) {
	dirs := at.Paths("$dir")
	if len(p.StandIn) == 0 || len(dirs) == 0 {
		return
	}
	variable, suffix, _ := strings.Cut(p.StandIn[0], "/")
	if in := (StandIn{variable, suffix, tree.Path(Resolve(dirs[0]))}); !slices.Contains(s.StandIns, in) {
		s.StandIns = append(s.StandIns, in)
	}
}

// MakeStandIn fills a stand-in below private, and returns the value for its Variable, relative to private.
func (s State) MakeStandIn(in StandIn, private tree.Path) (string, error) {
	// The command can write below private, so no symlink there is followed.
	at := private
	for name := range strings.SplitSeq(in.below(private).Rel(private), "/") {
		at = at.Join(name)
		if err := tree.Live().Put(at, tree.Node{Entry: tree.Entry{Kind: tree.Directory, Perm: 0o700, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}}); err != nil {
			return "", err
		}
	}
	dir, err := tree.OpenDir(at)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	names, err := tree.Live().List(in.Real)
	for _, f := range s.Files {
		// Link a login even if it does not exist. Then logging in fails, instead of seeming to work and being lost.
		if f.Kind == Login && f.Path.Dir() == in.Real {
			names = append(names, f.Path.Base())
		}
	}
	for _, name := range names {
		real := in.Real.Join(name)
		if anyCovers(s.Private, real) {
			// An earlier preset may have linked what is now private, such as the way to a daemon on the host.
			if old, _ := tree.Live().Stat(at.Join(name)); old.Target == string(real) {
				err = errors.Join(err, unix.Unlinkat(dir.FD(), name, 0))
			}
			continue
		}
		if linkErr := unix.Symlinkat(string(real), dir.FD(), name); !errors.Is(linkErr, fs.ErrExist) {
			err = errors.Join(err, linkErr)
		}
	}
	return filepath.Base(in.Variable), err
}

// PutInStandIn adds a symlink to a subdirectory of an agent's directory. In the stand-in, that subdirectory then
// holds links to the real entries, where it was a link itself.
func (s State) PutInStandIn(private, real tree.Path, link tree.Node) error {
	i := slices.IndexFunc(s.StandIns, func(in StandIn) bool { return in.Real == real.Dir().Dir() })
	if i < 0 {
		return errors.New("home is read-only here, and the preset has no stand-in")
	}
	dir, plainDir := s.StandIns[i].below(private).Join(real.Dir().Base()), link
	plainDir.Kind, plainDir.Target = tree.Directory, ""
	if err := tree.Live().Put(dir, plainDir); err != nil {
		return err
	}
	entries, _ := os.ReadDir(string(real.Dir())) // The real one need not exist.
	for _, entry := range entries {
		toReal := link
		toReal.Target = string(real.Dir().Join(entry.Name()))
		if err := tree.Live().Put(dir.Join(entry.Name()), toReal); err != nil {
			return err
		}
	}
	return tree.Live().Put(dir.Join(real.Base()), link)
}

func (in StandIn) below(private tree.Path) tree.Path {
	return private.Join(filepath.Join(filepath.Base(in.Variable), filepath.Clean("/"+in.Suffix)))
}

// ReturnLogins moves to the real directory each newer login that has taken the place of its link.
func (s State) ReturnLogins(private tree.Path) (err error) {
	for _, in := range s.StandIns {
		for _, f := range s.Files {
			if f.Kind != Login || f.Path.Dir() != in.Real {
				continue
			}
			at := in.below(private).Join(f.Path.Base())
			own, ownErr := tree.Live().Stat(at)
			real, realErr := tree.Live().Stat(f.Real)
			if err = errors.Join(err, ownErr, realErr); own.Kind != tree.File {
				continue
			}
			if own.Size > 0 && own.Mtime >= real.Mtime {
				own.Perm, own.Xattrs = 0o600, ""
				if putErr := tree.Live().Put(f.Real, own); putErr != nil {
					return putErr
				}
			}
			err = errors.Join(err, tree.RemoveAll(at))
		}
	}
	return err
}
