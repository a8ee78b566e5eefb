// Package sandbox runs a command on a copy-on-write view of the machine.
//
// Start re-executes this program as a supervisor in new namespaces. The sub-packages are the parts:
// layout plans the mounts on the host, rootfs makes them, supervisor runs the commands, trap is
// the seccomp filter, and wire is what the two processes say to each other.
package sandbox

import (
	"context"
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/layout"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/supervisor"
)

var (
	// ErrNoNamespaces means that user namespaces cannot be made here, or mounted in.
	ErrNoNamespaces = errors.New("user namespaces are not available")
	// ErrNoOverlay means that overlayfs cannot cover the place where the command works.
	ErrNoOverlay = errors.New("overlayfs does not work here")
	// ErrEnded means that the sandbox is no longer running.
	ErrEnded = errors.New("the session is not running")
	// ErrTooLate is the ErrEnded of a Join whose command did not start.
	ErrTooLate error = tooLate{}
)

// Init must be the first call in main and TestMain. In a supervisor it never returns.
func Init() { supervisor.Main() }

// A Capture makes Path, which is real, absolute and free of symlinks, copy-on-write: by Layers,
// or else by mounting the directory Bind on it. Deeper captures are mounted over shallower ones.
type Capture = layout.Capture

// RunAdditions are files and mounts for the sandbox's own /run.
type RunAdditions = layout.RunAdditions

// A Spec describes a sandbox and its first command.
type Spec struct {
	Argv, Env []string
	// Dir is the working directory; by default, ours.
	Dir string
	// A nil stream is /dev/null.
	Stdin, Stdout, Stderr *os.File
	// InheritFDs also passes on the other descriptors that this process inherited.
	InheritFDs bool

	// Captures are copy-on-write. Everything else is read-only.
	Captures []Capture
	// Pass are real paths that stay writable, and sockets that stay reachable.
	Pass []string
	// Hide are files and directories that seem empty. A symlink hides its target.
	Hide []string
	// HideAs gives some of the files in Hide a content, read-only. Reveal does not exempt those, though it
	// makes them show in a hidden directory.
	HideAs map[string]string
	// Reveal are exempt from Hide.
	Reveal []string
	// Mask are hidden with no exemption.
	Mask []string
	// Replace gives existing files other content, read-only. A program stays executable.
	Replace map[string]string
	// InRun is added to the sandbox's own /run. It is not used with Confine.
	InRun RunAdditions
	// ForeignFlagFile is a file that a run makes if it finds, too late, that the workspace has files of
	// another owner or group deep in it. While it exists, each start searches all of the workspace.
	ForeignFlagFile string

	// PrivateNet leaves only a loopback interface of the sandbox's own.
	PrivateNet bool
	// Listen are loopback addresses in that network, which Sandbox.Listeners accept on.
	Listen []string
	// NoRenameTrap lets the rename of an existing directory fail with EXDEV.
	NoRenameTrap bool
	// Trace is called, from one goroutine, for each program run and once for each file read.
	Trace func(Event)
	// ProgramRules say which programs are refused or asked about, each as program.Rule.String writes it. With
	// JudgeProgram they can also be set later, at the price of a round trip to the supervisor for each exec.
	ProgramRules []string
	// JudgeProgram is called, in a new goroutine, for each call that such a rule stops. It returns why the program
	// must not run, or "". Its context ends when the caller is gone.
	JudgeProgram func(ctx context.Context, rule string, argv []string) (refusal string)
	// ServeInside is called, in a new goroutine, for each connection to the inside socket, which $WOULDBE_SOCKET
	// names in the sandbox. It must close the connection.
	ServeInside func(net.Conn)
	// Control is where to make the socket for Dial. Its directory's path may be of any length.
	Control string
	// HeldLocks are files that stay open, out of the command's reach, until no process is left, even if this process is killed.
	HeldLocks []*os.File
	// BeforeExec is called while the mounts are being made. An error stops the start.
	BeforeExec func() error
	// Executed, if set, is called before Start returns, unless the command was not found or could not be executed.
	Executed func()
	// Mounted, if set, is called once the mounts are made, and the command waits for it. root is what
	// Client.Root returns, and is closed afterwards.
	Mounted func(root *os.File)
	// Confine, if set, is used in place of namespaces and Captures.
	Confine *Confine
	// VM, if set, runs every command in a virtual machine, which itself runs in the sandbox. It cannot go with Confine.
	VM *VM
	// AroundSuspend, if set, must call suspend, which stops this process along with the command until both are continued.
	AroundSuspend func(suspend func())
	// Warn is given one-line notices, which may hold any bytes of a path.
	Warn func(string)
}

// Confine runs a command on the real filesystem, under Landlock.
type Confine struct {
	// Writable are, with Spec.Pass and harmless devices, the only places that can be written.
	Writable []string
	// Growable are more such places, where files can be made and written, but not removed or renamed.
	Growable []string
}

// A VM says how this program is started in the sandbox as the two parts that reach a guest. See wire.VM.
type VM struct {
	DriverFlag, RelayFlag string
	// Files are given to the driver.
	Files []*os.File
}

// EventKind says what a traced process did.
type EventKind int

// The kinds of event.
const (
	Read EventKind = iota
	Exec
)

// An Event is a file being read or a program being run.
type Event struct {
	Kind EventKind
	Path string
	// Argv is set for Exec.
	Argv []string
}

func (s *Spec) warn(line string) {
	if s.Warn != nil {
		s.Warn(line)
	}
}

type tooLate struct{}

func (tooLate) Error() string { return ErrEnded.Error() }
func (tooLate) Unwrap() error { return ErrEnded }

// ReportsOpens reports whether every write to a file in an upper layer follows an inotify event in that file's
// directory there. Overlayfs passes events down since Linux 6.6. The trap for links has to make one, and it may be
// refused where this process has a seccomp filter already. The answer does not hold for a virtual machine.
func (s *Spec) ReportsOpens() bool {
	_, passesEventsDown := releaseAtLeast(6, 6)
	filterMode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	canInstallListener := err == nil && filterMode == unix.SECCOMP_MODE_DISABLED
	trapsLinks := canInstallListener && s.Confine == nil && !s.NoRenameTrap
	return passesEventsDown && trapsLinks
}
