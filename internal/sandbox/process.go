package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/supervisor"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A process is a supervisor, seen from the host.
type process struct {
	pid  int
	conn *wire.Conn
}

// spawn starts a supervisor, which ends when its connection closes. The supervisor has no parent-death
// signal, because dying at once would release the locks before the commands were dead.
func spawn(attr *syscall.SysProcAttr, trace bool) (*process, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	defer unix.Close(pair[1])
	conn, err := wire.NewConn(pair[0])
	if err != nil {
		return nil, err
	}
	const closed = ^uintptr(0) // The Go runtime opens /dev/null there.
	pid, err := syscall.ForkExec("/proc/self/exe", []string{supervisor.Name}, &syscall.ProcAttr{
		Files: []uintptr{closed, closed, uintptr(syscall.Stderr), uintptr(pair[1])},
		Env:   supervisor.Env(trace),
		Sys:   attr,
	})
	if err != nil {
		conn.Close()
		if attr != nil {
			return nil, noNamespaces(err)
		}
		return nil, fmt.Errorf("starting the supervisor: %w", err)
	}
	return &process{pid, conn}, nil
}

// end returns when the supervisor, its processes and its mounts are gone.
func (p *process) end() error {
	p.conn.Close()
	var status unix.WaitStatus
	_, err := unix.Wait4(p.pid, &status, 0, nil)
	for errors.Is(err, unix.EINTR) {
		_, err = unix.Wait4(p.pid, &status, 0, nil)
	}
	switch {
	case err != nil:
		return os.NewSyscallError("wait", err)
	case status.Signaled():
		return fmt.Errorf("the supervisor was ended by %s", unix.SignalName(status.Signal()))
	case status.ExitStatus() != 0:
		return fmt.Errorf("the supervisor exited with status %d", status.ExitStatus())
	}
	return nil
}

// namespaces returns the attributes that start a supervisor in new namespaces, with every id mapped to
// itself. Mapping the user to root instead would make git rehash every file, and some agents refuse to run as root.
func namespaces(privateNet bool) (*syscall.SysProcAttr, error) {
	attr := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		// When CLONE_NEWNS is given here, Go also makes every mount private, so the host's later mounts stay out.
		Unshareflags: unix.CLONE_NEWNS,
	}
	if privateNet {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		// Overlayfs acts with the rights of whoever mounted it.
		attr.AmbientCaps = []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_FSETID, unix.CAP_SETFCAP,
			unix.CAP_SYS_PTRACE, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE,
		}
		return attr, nil
	}
	var uidErr, gidErr error
	attr.UidMappings, uidErr = identityMap("/proc/self/uid_map")
	attr.GidMappings, gidErr = identityMap("/proc/self/gid_map")
	setgroups, err := os.ReadFile("/proc/self/setgroups")
	attr.GidMappingsEnableSetgroups = strings.HasPrefix(string(setgroups), "allow")
	if err := errors.Join(uidErr, gidErr, err); err != nil {
		return nil, noNamespaces(err)
	}
	return attr, nil
}

// identityMap maps each id that our own user namespace has to itself.
func identityMap(path string) ([]syscall.SysProcIDMap, error) {
	ours, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var ids []syscall.SysProcIDMap
	for line := range strings.Lines(string(ours)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	return ids, nil
}

// IsRealRoot reports whether this process is root over other users too, and so can capture "/". The root
// of `unshare -r` is not: it is one user under another name.
func IsRealRoot() bool {
	if os.Geteuid() != 0 {
		return false
	}
	ids, err := identityMap("/proc/self/uid_map")
	if err != nil || len(ids) == 0 {
		return false
	}
	return len(ids) > 1 || ids[0].Size > 1
}
