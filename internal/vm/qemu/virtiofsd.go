package qemu

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

// CacheTime is how long a guest believes what virtiofs has told it of a name in the live share.
const CacheTime = time.Second

// fewestFiles is the lowest limit of open files with which a daemon is started. It holds every directory above a file that
// is in use, which the guest cannot drop from its cache.
const fewestFiles = 4096

const noSubmounts = "--no-announce-submounts"

// A Virtiofsd is an installed virtiofsd.
type Virtiofsd struct {
	// Program is its real path, or "" if there is none.
	Program string
	// Standalone means the Rust program of that name, and not the older one that came with QEMU 7. The older one cannot
	// serve the system: overlayfs opens files with O_NOATIME, which fails for those that are not the user's.
	Standalone bool
	// AnnouncesSubmounts means that it must be told not to. Overlayfs refuses a layer that has such mount points.
	AnnouncesSubmounts bool
}

// FindVirtiofsd looks on PATH, and where distributions put the program.
func FindVirtiofsd() Virtiofsd {
	for _, name := range []string{"virtiofsd", "/usr/libexec/virtiofsd", "/usr/lib/virtiofsd", "/usr/lib/qemu/virtiofsd"} {
		path, err := exec.LookPath(name)
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err == nil {
			help, _ := exec.Command(path, "--help").Output() // The older program exits 1.
			return Virtiofsd{path, bytes.Contains(help, []byte("--shared-dir")), bytes.Contains(help, []byte(noSubmounts))}
		}
	}
	return Virtiofsd{}
}

// A Daemon is a virtiofsd that serves one share.
type Daemon struct {
	*Process
	// socket is connected to it, for QEMU.
	socket *os.File
	// maxFiles is its limit of open files. It has one open for each file that the guest has cached.
	maxFiles int
}

// Start starts a daemon that serves dir as the share with a tag, and checks that it answers. Its socket is in
// socketDir for a moment.
func (v Virtiofsd) Start(tag, dir, socketDir string) (*Daemon, error) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return nil, err
	}
	if limit.Max < fewestFiles {
		return nil, fmt.Errorf("it needs a limit of %d open files, and `ulimit -Hn` is %d", fewestFiles, limit.Max)
	}
	limit.Cur = limit.Max
	if err := syscall.Setrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return nil, err
	}
	listener, conn, err := connectedListener(filepath.Join(socketDir, "virtiofsd-"+tag))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	cmd := exec.Command(v.Program, v.args(tag, dir)...)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{listener}, withRightsOverOwnFiles()
	cmd.SysProcAttr.AmbientCaps = append(cmd.SysProcAttr.AmbientCaps,
		unix.CAP_CHOWN, unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_MKNOD, unix.CAP_SETFCAP, unix.CAP_SETPCAP, unix.CAP_SYS_CHROOT)
	process, err := start(cmd)
	if err != nil {
		return nil, err
	}
	d := &Daemon{Process: process, maxFiles: int(limit.Max)}
	if err = askFeatures(conn); err == nil {
		d.socket, err = conn.File()
	}
	if err != nil {
		process.Kill()
		return nil, errors.New(cmp.Or(process.LastLine(), err.Error()))
	}
	return d, nil
}

// args confine the daemon to dir, since the guest can send it any request.
func (v Virtiofsd) args(tag, dir string) []string {
	cache := "auto" // With less, a file could not be mapped into memory and written, as SQLite does.
	if tag == protocol.SystemTag {
		cache = "always"
	}
	args := []string{"--fd=3", "--rlimit-nofile=0"}
	if !v.Standalone {
		return append(args, "-o", "source="+dir+",cache="+cache+",xattr,no_readdirplus,sandbox=chroot")
	}
	if v.AnnouncesSubmounts {
		args = append(args, noSubmounts)
	}
	return append(args, "--shared-dir="+dir, "--cache="+cache, "--xattr", "--no-readdirplus", "--sandbox=namespace", "--inode-file-handles=never")
}

// connectedListener returns a listening socket that has one connection waiting, and no name for another.
func connectedListener(path string) (listener *os.File, conn *net.UnixConn, err error) {
	address := &net.UnixAddr{Name: path, Net: "unix"}
	l, err := net.ListenUnix("unix", address)
	if err != nil {
		return nil, nil, err
	}
	defer l.Close()
	if conn, err = net.DialUnix("unix", nil, address); err != nil {
		return nil, nil, err
	}
	if listener, err = l.File(); err != nil {
		conn.Close()
	}
	return listener, conn, err
}

// askFeatures sends the first request of the vhost-user protocol, which changes nothing. A daemon answers it only once
// it has confined itself, which is the step that fails where one does not work.
func askFeatures(conn *net.UnixConn) error {
	const getFeatures, version, replySize, patience = 1, 1, 20, 20 * time.Second
	err := errors.Join(conn.SetDeadline(time.Now().Add(patience)), binary.Write(conn, binary.NativeEndian, [3]uint32{getFeatures, version, 0}))
	if err == nil {
		_, err = io.ReadFull(conn, make([]byte, replySize))
	}
	return err
}

// Close ends a daemon that QEMU has not been given.
func (d *Daemon) Close() {
	d.socket.Close()
	d.Kill()
}

// descriptorsDir returns the directory in /proc of the open files of the process that serves, which may be a child.
func (d *Daemon) descriptorsDir() string {
	pid := strconv.Itoa(d.cmd.Process.Pid)
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%s/task/%[1]s/children", pid)) // Without the list, it is taken to have none.
	child, _, _ := strings.Cut(string(children), " ")
	return "/proc/" + cmp.Or(child, pid) + "/fd"
}

// IsCrowded reports whether the daemon uses half of the files that it may open. Descriptors are given out from the
// lowest up, so it is enough to look at a few in the middle.
func (d *Daemon) IsCrowded() bool {
	dir := d.descriptorsDir()
	for fd := range 8 {
		if _, err := os.Lstat(dir + "/" + strconv.Itoa(d.maxFiles/2+fd)); err != nil {
			return false
		}
	}
	return true
}

// AwaitClosing returns once the daemon has stopped closing files. A guest tells it of the files that it has dropped
// from its cache in messages that have no answer.
func (d *Daemon) AwaitClosing() {
	const step, mostSteps = 20 * time.Millisecond, 250
	dir, last := d.descriptorsDir(), -1
	for range mostSteps {
		open, _ := os.ReadDir(dir) // If they cannot be counted, this waits for one step.
		if len(open) == last {
			return
		}
		last = len(open)
		time.Sleep(step)
	}
}
