package vm

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
	"github.com/wouldbe-cli/wouldbe/internal/vm/qemu"
)

// probeMemory is enough for a guest that only boots.
const probeMemory = 512 << 20

// Diagnose says whether a guest can run, by booting one that has no files of the host's.
func Diagnose(ctx context.Context, cacheDir string) []sandbox.Finding {
	const name = "virtual machine (only for --vm)"
	h, err := Find()
	if err == nil {
		_, err = findMkfs()
	}
	if err == nil {
		err = h.probe(ctx, cacheDir)
	}
	if err != nil {
		return []sandbox.Finding{failed(name, err)}
	}
	how := "with KVM"
	if h.accel == qemu.TCG {
		how = "under emulation, as " + accelVariable + " asks"
	}
	findings := []sandbox.Finding{{Name: name, OK: true, Detail: fmt.Sprintf("Linux %s boots %s", h.kernel.Release, how)}, h.sharingFinding()}
	if err := h.kernel.CheckIndex(); err != nil {
		findings = append(findings, failed("guest's modules", err))
	}
	return findings
}

func failed(name string, err error) sandbox.Finding {
	return sandbox.Finding{Name: name, Detail: err.Error(), Fix: hint.Of(err)}
}

func (h *Host) probe(ctx context.Context, cacheDir string) error {
	image, initramfs, err := h.openBootFiles(cacheDir)
	if err != nil {
		return err
	}
	machine := h.machine(Limits{Memory: probeMemory, CPUs: 1})
	process, err := qemu.NewCommand(machine, image, initramfs, protocol.InitFlag+" "+protocol.ProbeFlag).Start()
	if err != nil {
		return err
	}
	defer process.Kill()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(machine.BootPatience()):
		return machine.ErrNoBoot()
	case <-process.Exited():
	}
	if !slices.Contains(process.Output(), protocol.ProbeAnswer) {
		return process.WhyEnded(machine)
	}
	return nil
}

func (h *Host) sharingFinding() sandbox.Finding {
	const name = "guest's files"
	if h.virtiofsd.Program == "" {
		return sandbox.Finding{Name: name, OK: true, Detail: "shared over 9p; virtiofsd, if it is installed, is faster"}
	}
	dir, err := os.MkdirTemp("", "wouldbe-virtiofsd-")
	if err != nil {
		return failed(name, err)
	}
	defer os.Remove(dir)
	daemon, err := h.virtiofsd.Start(protocol.LiveTag, dir, dir)
	if err != nil {
		return failed(name, hint.With(fmt.Errorf("%s does not work here: %w", h.virtiofsd.Program, err), "a run says so and uses 9p, which is slower"))
	}
	daemon.Close()
	return sandbox.Finding{Name: name, OK: true, Detail: "shared by " + h.virtiofsd.Program}
}
