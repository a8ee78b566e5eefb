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

// A sessionRef names the session that holds a sandbox's changes, and is the only file in the sandbox's
// directory. Because the session is an ordinary one, a commit has a journal, and can be undone even once
// the directory is gone. The fields are stored, and must keep their names.
type sessionRef struct {
	Workspace, Session string
	// Layered means that the session has the lowerCheckpoint.
	Layered bool
}

var sessionRefFormat = store.Format[sessionRef]{Name: "try sandbox", Version: 1}

const (
	sessionRefFile = "wouldbe-session"
	// lowerCheckpoint names the state that -L gave a session. Only what differs from that state counts
	// as the sandbox's own changes.
	lowerCheckpoint = "try-lower"
)

// A sandbox is what try keeps in a directory.
type sandbox struct {
	// dir is empty if the user named none, until save makes a temporary one.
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
	var ref sessionRef
	if dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, hint.New(fmt.Sprintf("there is no sandbox directory %s", dir), "-N needs a directory that exists")
		}
		if ref, err = sessionRefFormat.Read(filepath.Join(dir, sessionRefFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if _, err := os.Stat(filepath.Join(dir, "upperdir")); err == nil && ref.Session == "" {
			return nil, hint.New(fmt.Sprintf("%s was made by another try, whose sandboxes cannot be read", dir), "commit it with that program")
		}
	}
	b = &sandbox{dir: dir}
	b.w, err = session.Open(ctx, session.Options{Dir: ref.Workspace, Notify: t.say})
	if err == nil && ref.Session != "" {
		if b.s, err = b.w.Session(ref.Session); errors.Is(err, session.ErrNotFound) {
			err = nil
		}
		b.layered = ref.Layered && b.s != nil
	}
	return b, err
}

// ensureSession gives a sandbox a session if it has none, starting from the lower sandboxes' changes.
func (t *try) ensureSession(ctx context.Context, b *sandbox) (err error) {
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
	opts := session.CreateOptions{Name: "try-" + store.NewID()[:8], Backend: t.Backend, Live: true}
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

// save writes the sessionRef, first making a directory for a sandbox that has none.
func (b *sandbox) save() (err error) {
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "try-"); err != nil {
			return err
		}
	}
	if b.s == nil {
		return nil
	}
	return sessionRefFormat.Write(filepath.Join(b.dir, sessionRefFile), sessionRef{b.w.Dir(), b.s.Name(), b.layered})
}

func (b *sandbox) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(b.w.Dir(), path)
}
