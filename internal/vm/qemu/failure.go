package qemu

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

const (
	// UseEmulation is the way out where KVM does not work.
	UseEmulation = "set WOULDBE_VM_ACCEL=tcg for emulation, which is many times slower"
	// RunAgain is the next step after a guest has ended too soon.
	RunAgain = "what it had written is kept in the session; run the command again with -s NAME, or review it"
)

// BootPatience returns how long the machine may take to start its init.
func (m Machine) BootPatience() time.Duration {
	if m.Accel == KVM {
		return 20 * time.Second
	}
	return 5 * time.Minute
}

// ErrNoBoot is the error for a machine that has used up its BootPatience.
func (m Machine) ErrNoBoot() error {
	if m.Accel == KVM {
		return hint.New(fmt.Sprintf("KVM does not work here: a guest did not start within %v", m.BootPatience()),
			"if this is a virtual machine itself, turn on nested virtualisation for it; or "+UseEmulation)
	}
	return hint.New(fmt.Sprintf("the guest did not start within %v", m.BootPatience()), "name another kernel with WOULDBE_VM_KERNEL")
}

// Abort ends QEMU, and gives WhyEnded the reason. It does nothing if QEMU has exited.
func (p *Process) Abort(why error) {
	select {
	case <-p.exited:
	case <-time.After(time.Second): // The reason may only be a result of QEMU's exiting.
		p.aborted.Store(&why)
		p.Kill()
	}
}

// WhyEnded explains why QEMU has exited.
func (p *Process) WhyEnded(m Machine) error {
	if why := p.aborted.Load(); why != nil {
		return *why
	}
	lines := p.Output()
	find := func(words string) string {
		for _, line := range lines {
			if _, rest, found := strings.Cut(line, words); found {
				return text.Escape(fmt.Sprintf("%.300s", words+rest))
			}
		}
		return ""
	}
	switch panicked := find("Kernel panic"); {
	case strings.Contains(panicked, "memory"):
		return hint.New("the guest ran out of memory: "+panicked, "give it more with --vm-memory; "+RunAgain)
	case panicked != "":
		// The kernel panics when its init exits, and then the reason is init's own.
		return hint.New("the guest crashed: "+cmp.Or(find("wouldbe: init:"), panicked), RunAgain)
	case p.Status().Success():
		return hint.New("the guest was shut down or rebooted from inside", RunAgain)
	case !p.Status().Exited():
		return hint.New("QEMU was ended ("+p.Status().String()+")", RunAgain)
	case m.Accel == KVM && find("kvm") != "":
		return hint.New("KVM does not work here: "+text.Escape(p.LastLine()), UseEmulation)
	}
	return hint.New("QEMU failed: "+text.Escape(fmt.Sprintf("%.300s", p.LastLine())), "`wouldbe doctor` checks what a guest needs")
}
