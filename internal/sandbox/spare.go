package sandbox

import "sync/atomic"

// spare delivers a supervisor that was started ahead of need, or nil if that failed.
var spare atomic.Pointer[chan *process]

// StartSpare starts a supervisor for the next sandbox, so that it loads while the caller prepares a session. It is for
// a process that is about to start one. A sandbox that needs other namespaces does not use it.
func StartSpare() {
	started := make(chan *process, 1)
	if !spare.CompareAndSwap(nil, &started) {
		return
	}
	go func() {
		defer close(started)
		// Start meets any error again, and reports it.
		if attr, err := namespaces(false); err == nil {
			p, _ := spawn(attr, false)
			started <- p
		}
	}()
}

// takeSpare returns nil if there is no spare supervisor.
func takeSpare() *process {
	if started := spare.Swap(nil); started != nil {
		return <-*started
	}
	return nil
}

// DropSpare ends the spare supervisor, if there is one. It does not see what has been mounted since it was started.
func DropSpare() {
	if p := takeSpare(); p != nil {
		go func() { _ = p.end() }() // It has done nothing that could fail.
	}
}
