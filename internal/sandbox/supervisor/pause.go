package supervisor

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// pauseTimeout is how long the processes may take to finish the system calls that they are in.
const pauseTimeout = 30 * time.Second

// A pauser stops and continues all processes. A parent is stopped before its children and
// continued after them, so a shell never finds that one of its jobs has stopped.
type pauser struct {
	// newCommands is held for writing during a pause, which keeps new commands waiting.
	newCommands sync.RWMutex
	// isHeld reports whether a process cannot stop before the user has answered a question. Nor can it write.
	isHeld func(pid int) bool

	mu    sync.Mutex
	count int
	pids  []int
}

func (p *pauser) pause() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count == 0 {
		p.newCommands.Lock()
		if err := p.stopAll(); err != nil {
			p.continueAll()
			return err
		}
	}
	p.count++
	return nil
}

// stopAll stops processes until it finds none running, since they may fork meanwhile. It leaves out
// the processes that were stopped already, so those stay stopped after the pause.
func (p *pauser) stopAll() error {
	deadline := time.Now().Add(pauseTimeout)
	for found := true; found; {
		found = false
		for _, process := range descendants() {
			if !isRunning(process.pid) || p.stopped(process.pid) && p.isHeld(process.pid) {
				continue
			}
			found = true
			p.pids = append(p.pids, process.pid)
			for delay := 20 * time.Microsecond; kill(process.pid, unix.SIGSTOP) && isRunning(process.pid); delay = min(2*delay, 10*time.Millisecond) {
				if hadTimeToStop := delay > 5*time.Millisecond; hadTimeToStop && p.isHeld(process.pid) {
					break
				} else if time.Now().After(deadline) {
					return fmt.Errorf("process %d of the session did not stop within %v", process.pid, pauseTimeout)
				}
				time.Sleep(delay)
			}
		}
	}
	return nil
}

func (p *pauser) resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count--; p.count == 0 {
		p.continueAll()
	}
}

func (p *pauser) continueAll() {
	for _, pid := range slices.Backward(p.pids) {
		kill(pid, unix.SIGCONT)
	}
	p.pids = nil
	p.newCommands.Unlock()
}

func (p *pauser) isPaused() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.count > 0
}

// stopped reports whether the pauser stopped pid. The caller must hold mu.
func (p *pauser) stopped(pid int) bool { return slices.Contains(p.pids, pid) }
