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

// Forwarded returns the signals that the host catches and passes on to the command. A signal that is
// being ignored, as under nohup, is left out, so that the command ignores it too.
func Forwarded() []os.Signal {
	return unlessIgnored(unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2)
}

// unlessIgnored returns those of signals that this process does not ignore. It asks the kernel, because
// signal.Ignored does not know about job control's signals.
func unlessIgnored(signals ...os.Signal) []os.Signal {
	return slices.DeleteFunc(signals, func(sig os.Signal) bool {
		const ignore = 1 // SIG_IGN
		var action struct{ handler, flags, restorer, mask uint64 }
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig.(unix.Signal)), 0, uintptr(unsafe.Pointer(&action)), 8, 0, 0)
		return errno == 0 && action.handler == ignore
	})
}

// groupSignals records the signals that were sent to the host's whole process group. The supervisor is
// in that group, so it receives those, but not the signals that were sent to the host alone.
//
// A signal to the group, such as Ctrl-C, has reached the command already and must not be forwarded.
// Likewise Ctrl-Z has stopped the host already, so the host needs no report that the command stopped.
type groupSignals struct {
	mu   sync.Mutex
	last map[os.Signal]time.Time
}

func (e *groupSignals) listen() {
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

// justReceived reports whether the supervisor received sig a moment ago. It first waits briefly, in
// case the signal is still on its way.
func (e *groupSignals) justReceived(sig os.Signal) bool {
	const ourDelay, hostDelay = 50 * time.Millisecond, 500 * time.Millisecond
	time.Sleep(ourDelay)
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Since(e.last[sig]) < hostDelay
}
