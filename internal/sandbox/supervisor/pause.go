package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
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
	// vm is nil unless the commands run in a virtual machine.
	vm *virtualMachine

	mu    sync.Mutex
	count int
	pids  []int
	// refreshed means that the view has been refreshed during this pause, as it is after a write from outside.
	refreshed bool
}

func (p *pauser) pause() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count == 0 {
		p.newCommands.Lock()
		// The guest is only asked to keep still. Stopping QEMU and the file server is what makes sure of it.
		var err error
		if p.vm != nil {
			err = p.vm.freeze(wire.ForPause)
		}
		if err == nil {
			err = p.stopAll()
		}
		if err != nil {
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
	if p.vm != nil {
		p.vm.thaw(p.refreshed)
	}
	p.pids, p.refreshed = nil, false
	p.newCommands.Unlock()
}

// refresh calls refreshView at a moment when a guest, if there is one, holds none of the view's entries. An entry
// that is in use would stay as it is.
func (p *pauser) refresh(refreshView func() error) error {
	if p.vm == nil {
		return refreshView()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count > 0 {
		p.refreshed = true
		return refreshView()
	}
	defer p.vm.thaw(false)
	return errors.Join(p.vm.freeze(wire.ForRefresh), refreshView())
}

func (p *pauser) isPaused() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.count > 0
}

// stopped reports whether the pauser stopped pid. The caller must hold mu.
func (p *pauser) stopped(pid int) bool { return slices.Contains(p.pids, pid) }
