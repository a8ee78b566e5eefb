package try

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/session"
)

// A pointer is all that a sandbox's directory holds. The changes are in an ordinary session, so that
// a commit has its journal and can be undone even once the directory is gone.
type pointer struct {
	Workspace, Session string
	Layered            bool
}

var pointerFormat = store.Format[pointer]{Name: "try sandbox", Version: 1}

const (
	pointerFile = "wouldbe-session"
	// lowerCheckpoint is the state that -L gave a session, which is no change of its own.
	lowerCheckpoint = "try-lower"
)

// A sandbox is what try keeps in a directory.
type sandbox struct {
	// dir is empty until someone needs to know it.
	dir string
	w   *session.Workspace
	// s is nil while there are no changes.
	s *session.Session
	// layered means that s has the lowerCheckpoint.
	layered bool
}

func (b *sandbox) close() {
	if b.s != nil {
		b.s.Close()
	}
}

// open opens the sandbox in dir or, if that is empty, a new one.
func (t *try) open(ctx context.Context, dir string) (b *sandbox, err error) {
	var p pointer
	if dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, hint.New(fmt.Sprintf("there is no sandbox directory %s", dir), "-N needs a directory that exists")
		}
		if p, err = pointerFormat.Read(filepath.Join(dir, pointerFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if _, err := os.Stat(filepath.Join(dir, "upperdir")); err == nil && p.Session == "" {
			return nil, hint.New(fmt.Sprintf("%s was made by another try, whose sandboxes cannot be read", dir), "commit it with that program")
		}
	}
	b = &sandbox{dir: dir}
	b.w, err = session.Open(ctx, session.Options{Dir: p.Workspace, Notify: t.say})
	if err == nil && p.Session != "" {
		if b.s, err = b.w.Session(p.Session); errors.Is(err, session.ErrNotFound) {
			err = nil
		}
		b.layered = p.Layered && b.s != nil
	}
	return b, err
}

// start gives a sandbox a session, with the changes of the lower sandboxes in it.
func (t *try) start(ctx context.Context, b *sandbox) (err error) {
	var layers []*session.Session
	for _, dir := range t.lower {
		lower, err := t.open(ctx, dir)
		if err != nil {
			return err
		}
		defer lower.close()
		if lower.s != nil {
			layers = append(layers, lower.s)
		}
	}
	// The name is never used twice, so that an old directory cannot point to a new session.
	opts := session.CreateOptions{Name: "try-" + store.NewID()[:8], Backend: t.Backend}
	switch {
	case b.s != nil && layers != nil:
		return hint.New(fmt.Sprintf("%s has changes already, so nothing can go below them", b.dir), "name it first in -L, and give -N an empty directory")
	case b.s != nil:
		return nil
	case layers == nil:
		b.s, err = b.w.Create(ctx, opts)
	default:
		if b.s, err = b.w.Stack(ctx, layers, opts); err == nil && len(t.args) > 0 {
			b.layered = true
			_, err = b.s.Checkpoint(ctx, lowerCheckpoint)
		}
	}
	if err != nil || b.dir == "" {
		return err
	}
	if err := b.save(); err != nil {
		return errors.Join(err, b.s.Drop(ctx))
	}
	return nil
}

// save writes the pointer, first making a directory for a sandbox that has none.
func (b *sandbox) save() (err error) {
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "try-"); err != nil {
			return err
		}
	}
	if b.s == nil {
		return nil
	}
	return pointerFormat.Write(filepath.Join(b.dir, pointerFile), pointer{b.w.Dir(), b.s.Name(), b.layered})
}

func (b *sandbox) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(b.w.Dir(), path)
}
