package supervisor

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Forwarded returns the signals that the host catches and passes on to the command. One that is
// being ignored, as under nohup, is left out, so that the command inherits that.
func Forwarded() []os.Signal {
	return unlessIgnored(unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2)
}

// unlessIgnored asks the kernel, because signal.Ignored does not know about job control's signals.
func unlessIgnored(signals ...os.Signal) []os.Signal {
	return slices.DeleteFunc(signals, func(sig os.Signal) bool {
		const ignore = 1 // SIG_IGN
		var action struct{ handler, flags, restorer, mask uint64 }
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig.(unix.Signal)), 0, uintptr(unsafe.Pointer(&action)), 8, 0, 0)
		return errno == 0 && action.handler == ignore
	})
}

// echoes tells a signal to the host alone from one to its whole process group, such as Ctrl-C,
// which the command has had already. Likewise it tells a command that stopped alone from Ctrl-Z,
// which has stopped the host already. We are in that group, so we get the second kind too.
type echoes struct {
	mu   sync.Mutex
	last map[os.Signal]time.Time
}

func (e *echoes) listen() {
	e.last = map[os.Signal]time.Time{}
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, append(Forwarded(), unlessIgnored(unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)...)...)
	go func() {
		for sig := range signals {
			e.mu.Lock()
			e.last[sig] = time.Now()
			e.mu.Unlock()
		}
	}()
}

// heard reports whether we got sig a moment ago, or get it now.
func (e *echoes) heard(sig os.Signal) bool {
	const ourDelay, hostDelay = 50 * time.Millisecond, 500 * time.Millisecond
	time.Sleep(ourDelay)
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Since(e.last[sig]) < hostDelay
}
