package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// throwaway is the name of a session that no other process can find, such as a check's.
const throwaway = "(throwaway)"

// CreateOptions describe a new session.
type CreateOptions struct {
	// Name may be empty. One is then made from Stem, and the session ends with a run that changes
	// nothing but caches.
	Name string
	// Stem is what a made-up name starts with, such as the program's name.
	Stem string
	// Backend is "overlay", "btrfs", "zfs" or "copy". Empty or "auto" chooses one.
	Backend string
}

func checkName(what, name string) error {
	fits := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-+", r) }
	if name == "" || len(name) > 100 || strings.ContainsFunc(name, func(r rune) bool { return !fits(r) }) ||
		strings.ContainsAny(name[:1], ".-") || strings.Contains(name, "..") || strings.HasSuffix(name, ".") || strings.HasSuffix(name, ".lock") {
		return hint.New(fmt.Sprintf("%q cannot name a %s", name, what),
			"use up to 100 letters, digits, dots, dashes and underscores, starting with a letter or digit")
	}
	return nil
}

// Create makes a session. If the name is taken, the error is ErrExists.
func (w *Workspace) Create(ctx context.Context, opts CreateOptions) (*Session, error) {
	if _, err := realDir(string(w.root)); err != nil {
		return nil, errNoWorkspace(err)
	}
	return w.create(ctx, opts, meta{Home: w.home}, func(s *Session) error { return s.chooseAreas(ctx, opts.Backend) })
}

// chooseAreas makes the areas on the back end that is asked for, configured, or else best.
func (s *Session) chooseAreas(ctx context.Context, asked string) error {
	name := snapshot.Name(cmp.Or(asked, s.w.settings.Backend, "auto"))
	if s.meta.Auto = name == "auto"; s.meta.Auto {
		name = snapshot.Choose(s.w.root)
	}
	err := s.makeAreas(ctx, name)
	if err == nil || !s.meta.Auto || name == snapshot.Overlay || ctx.Err() != nil {
		return err
	}
	// Only now is it known where the snapshot would have to be kept.
	s.w.notify("using overlay, since %s cannot be used: %v", name, err)
	if err := s.destroyAreas(); err != nil {
		return err
	}
	return s.makeAreas(ctx, snapshot.Overlay)
}

// create claims a name and lets fill make the session's areas. Others wait on its lock meanwhile.
func (w *Workspace) create(ctx context.Context, opts CreateOptions, m meta, fill func(*Session) error) (*Session, error) {
	if opts.Name != "" && opts.Name != throwaway {
		if err := checkName("session", opts.Name); err != nil {
			return nil, err
		}
	}
	if err := w.prepare(); err != nil {
		return nil, err
	}
	s := w.sessionAt(store.NewID(), opts.Name)
	if err := os.Mkdir(string(s.dir), 0o700); err != nil {
		return nil, err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// Until it is whole it counts as ended, so that a kill meanwhile leaves no session.
	if err = s.markEnded(); err == nil && opts.Name != throwaway {
		err = s.claimName(opts.Name, opts.Stem)
	}
	if err == nil {
		s.meta = m
		s.meta.Name, s.meta.Unnamed = s.name, opts.Name == ""
		s.meta.Created = cmp.Or(m.Created, time.Now().Add(-10*time.Millisecond).UnixNano())
		if m.StartPosition == (gitrepo.Position{}) && m.Runs == 0 {
			s.meta.StartPosition = gitrepo.RealPosition(ctx, w.gitDirs)
		}
		s.meta.willWrite()
		err = fill(s)
	}
	if err == nil {
		err = s.saveMeta()
	}
	if err == nil {
		err = removeIfThere(s.dir.Join("ended"))
	}
	if err != nil {
		return nil, errors.Join(err, s.unname(), s.destroy())
	}
	return s, nil
}

// claimName takes the name or, if there is none, the first free one that starts with stem.
func (s *Session) claimName(name, stem string) error {
	stem = strings.Trim(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return r
		}
		return '-'
	}, filepath.Base(stem)), "-")
	if checkName("session", stem) != nil || len(stem) > 40 {
		stem = "run"
	}
	for n := 1; ; n++ {
		switch s.name = name; {
		case name != "":
		case n == 1:
			s.name = stem
		case n < 10:
			s.name = fmt.Sprintf("%s-%d", stem, n)
		default:
			s.name = stem + "-" + store.NewID()[:4]
		}
		s.w.reap(s.name)
		err := os.Symlink(s.dir.Base(), string(s.w.nameLink(s.name)))
		if !errors.Is(err, fs.ErrExist) {
			return err
		} else if name != "" {
			return failure(ErrExists, fmt.Sprintf("the session %s exists already", name), "commit or discard it, or choose another name")
		}
	}
}

// areaDir names an area's directory so that the collector can tell whose it is, and how to remove it.
func (s *Session) areaDir(under tree.Path, backend snapshot.Name) tree.Path {
	return under.Join(fmt.Sprintf("areas/%s.%s.%s.%s", s.w.dir.Base(), s.dir.Base(), store.NewID()[:4], backend))
}

// makeAreas gives the workspace to the named back end, and the rest of the machine to overlay. One
// overlay serves both where it can, so that rename and link work between the workspace and home.
func (s *Session) makeAreas(ctx context.Context, name snapshot.Name) error {
	w := s.w
	backend, err := snapshot.For(name)
	if err != nil {
		return err
	}
	if err := backend.Check(w.root); err != nil {
		return err
	}
	near := w.state.serve(w.root)
	s.meta.Areas = nil
	if name != snapshot.Overlay || near != w.state.dir {
		s.meta.Areas = []areaMeta{{name, w.root, s.areaDir(near, name)}}
	}
	if s.meta.Isolation == full {
		s.meta.Areas = append(s.meta.Areas, areaMeta{snapshot.Overlay, "/", s.areaDir(w.state.dir, snapshot.Overlay)})
	}
	for _, a := range s.meta.Areas {
		backend, err := snapshot.For(a.Backend)
		if err == nil {
			err = os.MkdirAll(string(a.Dir), 0o700)
		}
		if err == nil {
			err = backend.Create(ctx, s.place(a), w.progress("copying the workspace"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// markStart sets the time before which a real file counts as the session's starting version.
func (s *Session) markStart() (err error) {
	s.meta.Start, err = clock.Now(s.w.root, s.dir)
	s.meta.FirstStart = cmp.Or(s.meta.FirstStart, s.meta.Start)
	return err
}

func (s *Session) markEnded() error {
	if err := os.Symlink("ended", string(s.dir.Join("ended"))); !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// reap frees a name whose session was being made, or ended, by a process that has died. It reports
// whether it did. After any error the name stays, and what is wrong shows when it is used.
func (w *Workspace) reap(name string) bool {
	id, err := os.Readlink(string(w.nameLink(name)))
	s := w.sessionAt(id, name)
	if err != nil || !exists(s.dir.Join("ended")) {
		return false
	}
	lock, _ := store.TryLock(string(s.dir.Join("lock")))
	defer lock.Close()
	return lock != nil && exists(s.dir.Join("ended")) && s.named() && removeIfThere(w.nameLink(name)) == nil
}

// unname ends the session. Its files stay for as long as a log entry may bring it back.
func (s *Session) unname() error {
	if err := s.markEnded(); err != nil {
		return err
	}
	if s.name == "" || !s.named() {
		return nil
	}
	fault.Point("ending")
	return removeIfThere(s.w.nameLink(s.name))
}

// revive gives an ended session its name back or, if that is taken, one like it.
func (s *Session) revive() error {
	if s.name = s.meta.Name; !s.named() {
		if err := s.claimName(s.name, ""); errors.Is(err, ErrExists) {
			if err := s.claimName("", s.meta.Name); err != nil {
				return err
			}
			s.w.notify("the name %s is taken, so the changes are pending in %s", s.meta.Name, s.name)
			s.meta.Name = s.name
			if err := s.saveMetaDurably(); err != nil {
				return err
			}
		} else if err != nil {
			return err
		}
	}
	return removeIfThere(s.dir.Join("ended"))
}

func (s *Session) destroyAreas() error {
	for _, a := range s.meta.Areas {
		backend, err := snapshot.For(a.Backend)
		if err == nil {
			err = backend.Destroy(s.place(a))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// destroy removes a session that has ended and that nothing refers to.
func (s *Session) destroy() error {
	if err := s.destroyAreas(); err != nil {
		return err
	}
	return tree.RemoveAll(s.dir)
}
