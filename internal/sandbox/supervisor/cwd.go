package supervisor

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A cwdHolder is a process whose working directory is about to be replaced by a new one at the same path.
type cwdHolder struct {
	tid int
	dir string
}

// moveCwds implements trap.Listener.MoveCwds. It finds the processes that work at or below path, and
// returns the function that moves them to the new directories.
func (s *supervisor) moveCwds(path string, caller int) func(restart func()) {
	var holders []cwdHolder
	for _, p := range descendants() {
		if _, err := os.Stat(procPath(p.pid, "task/"+strconv.Itoa(caller))); err == nil {
			p.pid = caller // Threads share their working directory, and this thread is waiting for the supervisor anyway.
		}
		dir, err := os.Readlink(procPath(p.pid, "cwd"))
		if err == nil && wire.Within(dir, path) && (cwdHolder{p.pid, dir}).cwdIsAtPath() {
			holders = append(holders, cwdHolder{p.pid, dir})
		}
	}
	return func(restart func()) {
		// Move the caller last: once it runs again, its rename gives the directory another name.
		if i := slices.IndexFunc(holders, func(r cwdHolder) bool { return r.tid == caller }); i >= 0 {
			last := len(holders) - 1
			holders[i], holders[last] = holders[last], holders[i]
		}
		for _, r := range holders {
			if !r.cwdIsDeleted() {
				continue
			}
			release := func() {}
			if r.tid == caller {
				release = restart
			}
			if err := s.changeCwd(r, release); err != nil && r.cwdIsDeleted() {
				s.warn(fmt.Sprintf("process %d lost its working directory when %s was renamed: %v", r.tid, path, err))
			}
		}
	}
}

// cwdIsAtPath reports whether r's working directory is the one that r.dir names now.
func (r cwdHolder) cwdIsAtPath() bool {
	own, ownErr := os.Stat(procPath(r.tid, "cwd"))
	named, err := os.Stat(r.dir)
	return ownErr == nil && err == nil && os.SameFile(own, named)
}

// cwdIsDeleted reports whether r is still in the old directory, which has been removed.
func (r cwdHolder) cwdIsDeleted() bool {
	dir, err := os.Readlink(procPath(r.tid, "cwd"))
	return err == nil && strings.HasSuffix(dir, " (deleted)") && !r.cwdIsAtPath()
}

// changeCwd moves r to the directory that r.dir names now. Only a process itself can change its
// working directory, so r is made to call chdir through ptrace.
func (s *supervisor) changeCwd(r cwdHolder, release func()) error {
	s.tracing.Lock()
	defer s.tracing.Unlock()
	result := make(chan error)
	go func() {
		// The locked thread ends with this goroutine. That detaches a tracee which never stopped.
		runtime.LockOSThread()
		t := tracee{tid: r.tid}
		err := t.chdir(r.dir, release)
		if t.ended != nil {
			go s.report(r.tid, *t.ended)
		}
		result <- err
	}()
	return <-result
}
