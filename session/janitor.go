package session

import (
	"context"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// janitorName is the argv[0] by which a re-executed program knows that it is the janitor.
const janitorName = "wouldbe-janitor"

// startJanitor leaves the slow work that follows a run or a commit to a process that nobody waits
// for: syncing the session's head, and removing what has expired. If that cannot start, a later one
// does the removing, and the session counts as unsynced.
func (w *Workspace) startJanitor(s *Session) {
	if os.Getenv("WOULDBE_NO_JANITOR") != "" {
		return
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer null.Close()
	process, err := os.StartProcess("/proc/self/exe", []string{janitorName, string(w.state.dir), string(w.root), w.dir.Base() + "/" + s.dir.Base()}, &os.ProcAttr{
		Dir: "/", Files: []*os.File{null, null, null}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err == nil {
		go func() { _, _ = process.Wait() }()
	}
}

func runJanitor() {
	if len(os.Args) != 4 || os.Args[0] != janitorName {
		return
	}
	// A descriptor inherited from the user's shell, such as a pipe, must not be held open.
	fds, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range fds {
		fd := readInt(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
	_ = unix.Setpriority(unix.PRIO_PGRP, 0, 10) // it only matters to other programs' speed
	ctx := context.Background()
	w, err := newWorkspace(state{tree.Path(os.Args[1])}, tree.Path(os.Args[2]), Options{})
	if err == nil {
		key, id, _ := strings.Cut(os.Args[3], "/")
		w.dir = w.dir.Dir().Join(key)
		// Nobody is there to tell of an error. `wouldbe gc` does the same work, and reports.
		_ = w.sessionAt(id, "").sync(ctx)
		_ = w.collectInTurn(ctx)
	}
	os.Exit(0)
}

// collectInTurn collects, unless another janitor is already waiting to: that one will see our work.
func (w *Workspace) collectInTurn(ctx context.Context) error {
	next, err := store.TryLock(string(w.dir.Join("next-janitor")))
	if next == nil && err == nil {
		return nil
	}
	// On a full disk there may be no place in the queue, and all the more reason to collect.
	lock, err := w.state.lockGC(ctx)
	next.Close()
	if err != nil {
		return err
	}
	defer lock.Close()
	_, err = w.collect(ctx, lock, false)
	return err
}

// sync puts the head on disk, and notes that it is there.
func (s *Session) sync(ctx context.Context) error {
	m, err := s.readMeta()
	if err != nil || m.Boot != bootID() || s.isRunning() || exists(s.dir.Join("ended")) && !exists(s.dir.Join("logged")) {
		return err
	}
	// A writer that has announced itself and not finished holds the lock.
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	m, err = s.readMeta()
	running := s.isRunning()
	unlock()
	if err != nil || running {
		return err
	}
	dirs := []tree.Path{s.dir}
	for _, a := range m.Areas {
		dirs = append(dirs, a.Dir)
	}
	if err := syncFilesystems(dirs); err != nil {
		return err
	}
	if unlock, err = s.lock(ctx); err != nil {
		return err
	}
	defer unlock()
	if s.meta, err = s.readMeta(); err != nil || s.meta.Writes != m.Writes {
		return err
	}
	s.meta.Boot = ""
	return s.saveMetaDurably()
}

func syncFilesystems(dirs []tree.Path) error {
	done := map[tree.Volume]bool{}
	for _, path := range dirs {
		volume, err := tree.VolumeOf(path)
		if err != nil {
			return err
		} else if done[volume] {
			continue
		}
		done[volume] = true
		dir, err := tree.OpenDir(path)
		if err != nil {
			return err
		}
		err = dir.SyncFS()
		dir.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
