package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/supervisor"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/trap"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// Available tries to make namespaces and mount in them. Its error is an ErrNoNamespaces.
func Available() error { return probe("", false) }

// ProbeOverlay tries real operations on an overlay whose upper layer is in dir. Its error is an
// ErrNoOverlay or an ErrNoNamespaces.
func ProbeOverlay(dir string) error { return probe(dir, false) }

func probe(dir string, privateNet bool) (err error) {
	attr, err := namespaces(privateNet)
	if err != nil {
		return err
	}
	p, err := spawn(attr, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.end()) }()
	if err := p.conn.Send(wire.Message{Op: wire.Probe, Text: dir}); err != nil {
		return err
	}
	m, _, err := p.conn.Receive()
	if err != nil {
		return err
	}
	return explain(m.Err(), dir)
}

// A Finding is the outcome of one check.
type Finding struct {
	Name string
	OK   bool
	// Detail says what was found, and Fix what to do about it.
	Detail, Fix string
}

func finding(name, works string, err error) Finding {
	if err != nil {
		return Finding{Name: name, Detail: err.Error(), Fix: hint.Of(err)}
	}
	return Finding{Name: name, OK: true, Detail: works}
}

// Diagnose tries each mechanism, and lists the parts of spec's captures that would be read-only. The
// captures' layers need not exist, and Diagnose does not make them.
func Diagnose(spec Spec) []Finding {
	release, ok := kernelRelease()
	findings := []Finding{{Name: "kernel", OK: ok, Detail: "Linux " + release}}
	if !ok {
		findings[0].Fix = "use Linux 5.11 or later"
	}
	err := Available()
	findings = append(findings, finding("namespaces", "user, mount and pid namespaces work", err))
	if err == nil {
		for _, dir := range layerParents(spec.Captures) {
			overlayErr := ProbeOverlay(dir)
			findings, err = append(findings, finding("overlayfs", "works with its layers in "+dir, overlayErr)), errors.Join(err, overlayErr)
		}
		findings = append(findings, finding("network", "a session can have a network of its own", probe("", true)))
	}
	findings = append(findings, finding("seccomp", "directory renames and tracing work", probeListener()))
	findings = append(findings, landlockFinding())
	if err == nil {
		return append(findings, captureFindings(spec)...)
	}
	return append(findings, Finding{Name: "capture", Detail: "only the workspace is captured, as a copy; home is read-only", Fix: "see above"})
}

// layerParents returns, for each set of layers, the nearest directory that exists on the way to it.
func layerParents(captures []Capture) []string {
	var dirs []string
	for _, c := range captures {
		if c.Layers == nil {
			continue
		}
		dir := filepath.Dir(c.Layers.Work)
		for dir != filepath.Dir(dir) && errors.Is(unix.Access(dir, unix.F_OK), os.ErrNotExist) {
			dir = filepath.Dir(dir)
		}
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// probeListener tries to install the seccomp filter. A filter cannot be removed, so it uses a thread that then ends.
func probeListener() error {
	result := make(chan error)
	var try func()
	try = func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() { // The main thread would outlive this goroutine.
			defer runtime.UnlockOSThread()
			done := make(chan struct{})
			go func() { defer close(done); try() }()
			<-done
			return
		}
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if err == nil {
			var listener int
			if listener, err = trap.Install(trap.Watch{Renames: true}); err == nil {
				unix.Close(listener)
			}
		}
		result <- err
	}
	go try()
	if err := <-result; err != nil {
		return hint.With(fmt.Errorf("no listener is allowed, so directory renames fail on overlayfs and tracing is off: %w", err),
			"run outside the container or sandbox that has one, or use the btrfs or copy back end")
	}
	return nil
}

func landlockFinding() Finding {
	version, err := supervisor.LandlockVersion()
	if err != nil || version < supervisor.LandlockTruncate {
		return finding("landlock", "", fmt.Errorf("%w; the host's abstract sockets stay reachable, and a session needs namespaces", LandlockAvailable()))
	}
	if version < supervisor.LandlockScopes {
		return finding("landlock", "", hint.New(fmt.Sprintf("version %d cannot cut off the host's abstract sockets", version),
			"use Linux 6.12 or later, or --net off"))
	}
	return finding("landlock", fmt.Sprintf("version %d cuts off the host's abstract sockets", version), nil)
}

func captureFindings(spec Spec) []Finding {
	plan, err := spec.layout("/proc/self/mountinfo")
	if err != nil || len(spec.Captures) == 0 {
		return []Finding{finding("capture", "nothing is captured", err)}
	}
	defer plan.Close()
	findings := make([]Finding, len(plan.Gaps))
	for i, gap := range plan.Gaps {
		findings[i] = Finding{Name: "capture", Detail: gap.Path + " is read-only: " + gap.Why, Fix: "to let writes reach the real path, give it to --pass"}
	}
	if len(findings) == 0 {
		return []Finding{finding("capture", "every captured place is copy-on-write", nil)}
	}
	return findings
}
