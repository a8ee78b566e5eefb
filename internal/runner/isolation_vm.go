package runner

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/proxy"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/vm"
)

// A vmIsolator runs commands under a kernel of their own, in a virtual machine inside another isolator's sandbox.
type vmIsolator struct {
	isolator
	host    *vm.Host
	options vm.Options
}

// newVMIsolator fails if the machine or the session's policy does not allow a virtual machine.
func newVMIsolator(h *head.Head, outer isolator) (isolator, error) {
	p := h.Meta().Policy
	if err := checkFitsVM(p.Rules); err != nil {
		return nil, err
	}
	host, err := vm.Find()
	if err != nil {
		return nil, err
	}
	if err := sandbox.Available(); err != nil {
		// The cause is not wrapped, so that the run does not fall back on Landlock.
		return nil, hint.New("--vm cannot work here: "+err.Error(), hint.Of(err))
	}
	if h.Meta().Isolation == head.LandlockOnly {
		return nil, hint.New("--vm cannot work in "+h.Name+", which was made without user namespaces", "start a new session")
	}
	options := vm.Options{
		Limits: vm.Limits{Memory: p.VMMemory, CPUs: p.VMCPUs},
		Disk:   string(h.Dir.VMDisk()), CacheDir: string(h.Workspace.StateDir.VMCacheDir()), Home: string(h.Meta().Home),
	}
	for _, port := range p.Publish {
		if publication, err := proxy.ParsePublication(port); err == nil && p.Net != policy.Open {
			options.Published = append(options.Published, publication.Session)
		}
	}
	return vmIsolator{outer, host, options}, nil
}

func (v vmIsolator) arrange(h *head.Head, spec *sandbox.Spec) error {
	err := v.isolator.arrange(h, spec)
	// Root's sandbox captures the whole system. In a guest, changes to that belong on the disk.
	spec.Captures = slices.DeleteFunc(spec.Captures, func(c sandbox.Capture) bool { return c.Path == "/" && h.Workspace.Root != "/" })
	return err
}

func (v vmIsolator) start(ctx context.Context, spec sandbox.Spec) (process, error) {
	if err := v.host.AddTo(&spec, v.options); err != nil {
		return nil, err
	}
	defer func() {
		for _, file := range spec.VM.Files {
			file.Close()
		}
	}()
	started, err := v.isolator.start(ctx, spec)
	if err != nil {
		return nil, err
	}
	return guestProcess{started}, nil
}

// A guestProcess is a command in a virtual machine.
type guestProcess struct{ process }

// OwnerOf names nobody. On the host every connection is the driver's, and the guest's word for it could not be trusted.
func (guestProcess) OwnerOf(net.Conn) string { return "" }

// checkFitsVM refuses the rules that need to see a command's system calls, which only the guest's kernel does.
func checkFitsVM(rules []policy.Rule) error {
	for _, r := range rules {
		traces := r.Key == policy.KeyTrace && r.Value == "true"
		if !traces && r.Key != policy.KeyDenyRun && r.Key != policy.KeyAskRun {
			continue
		}
		name := "--" + string(r.Key)
		if r.Source != name {
			name = fmt.Sprintf("%s (from %s)", r.Key, r.Source)
		}
		return hint.New(name+" cannot work with --vm, since wouldbe does not see what a guest runs and reads", "do without one of the two")
	}
	return nil
}

// checkLimitsHaveVM refuses the flags that size a virtual machine, for a run that has none. In a file they are only defaults.
func checkLimitsHaveVM(flags []policy.Rule, next policy.Policy) error {
	for _, r := range flags {
		if strings.HasPrefix(string(r.Key), "vm-") && !next.VM {
			return hint.New(r.Source+" is for a virtual machine, and this run has none", "add --vm")
		}
	}
	return nil
}
