package supervisor

import (
	"runtime"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/launch"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A launcher is a thread that has given up everything that commands must not have. Capabilities,
// seccomp and Landlock belong to a thread and pass to its children, so no second exec is needed.
type launcher struct {
	jobs     chan func()
	ready    chan error
	listener int
}

func startLauncher(config wire.Config, warn func(string)) *launcher {
	l := &launcher{jobs: make(chan func()), ready: make(chan error, 1)}
	go l.run(config, warn)
	return l
}

func (l *launcher) run(config wire.Config, warn func(string)) {
	runtime.LockOSThread()
	var err error
	l.listener, err = restrictThread(config, warn)
	l.ready <- err
	for job := range l.jobs {
		job()
	}
}

// wait returns the seccomp listener, or -1, once the thread is restricted.
func (l *launcher) wait() (int, error) {
	err := <-l.ready
	return l.listener, err
}

func (l *launcher) launch(c *wire.Command, fds []int) (pid int, err error) {
	done := make(chan struct{})
	l.jobs <- func() {
		pid, err = launch.Start(c, fds)
		close(done)
	}
	<-done
	return pid, err
}

func withVariable(env []string, name, value string) []string {
	isOld := func(variable string) bool { return strings.HasPrefix(variable, name+"=") }
	return append(slices.DeleteFunc(env, isOld), name+"="+value)
}
