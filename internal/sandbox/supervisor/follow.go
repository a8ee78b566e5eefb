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

// A resident is a process whose working directory is about to be replaced by a twin.
type resident struct {
	tid int
	dir string
}

// follow implements trap.Listener.Follow.
func (s *supervisor) follow(path string, caller int) func(restart func()) {
	var residents []resident
	for _, p := range descendants() {
		if _, err := os.Stat(procPath(p.pid, "task/"+strconv.Itoa(caller))); err == nil {
			p.pid = caller // Threads share their directory, and this one is waiting for us anyway.
		}
		dir, err := os.Readlink(procPath(p.pid, "cwd"))
		if err == nil && wire.Within(dir, path) && (resident{p.pid, dir}).isAtHome() {
			residents = append(residents, resident{p.pid, dir})
		}
	}
	return func(restart func()) {
		// The caller goes last: once it runs again, the directory has another name.
		if i := slices.IndexFunc(residents, func(r resident) bool { return r.tid == caller }); i >= 0 {
			last := len(residents) - 1
			residents[i], residents[last] = residents[last], residents[i]
		}
		for _, r := range residents {
			if !r.isStranded() {
				continue
			}
			release := func() {}
			if r.tid == caller {
				release = restart
			}
			if err := s.rehouse(r, release); err != nil && r.isStranded() {
				s.warn(fmt.Sprintf("process %d lost its working directory when %s was renamed: %v", r.tid, path, err))
			}
		}
	}
}

func (r resident) isAtHome() bool {
	own, ownErr := os.Stat(procPath(r.tid, "cwd"))
	named, err := os.Stat(r.dir)
	return ownErr == nil && err == nil && os.SameFile(own, named)
}

func (r resident) isStranded() bool {
	dir, err := os.Readlink(procPath(r.tid, "cwd"))
	return err == nil && strings.HasSuffix(dir, " (deleted)") && !r.isAtHome()
}

// rehouse makes r change directory, which only r itself can do.
func (s *supervisor) rehouse(r resident, release func()) error {
	s.tracing.Lock()
	defer s.tracing.Unlock()
	result := make(chan error)
	go func() {
		// The thread ends with this goroutine, which lets go of a tracee that never stopped.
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
