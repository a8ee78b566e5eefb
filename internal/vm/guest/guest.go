// Package guest is the first process of a virtual machine. It builds the guest's filesystem from the host's shares and
// the session's disk, starts a leader for each command, and answers the driver.
package guest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/vm/leader"
	"github.com/wouldbe-cli/wouldbe/internal/vm/loopback"
	"github.com/wouldbe-cli/wouldbe/internal/vm/mux"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

type guest struct {
	protocol.Setup
	host      *mux.Mux
	ports     *loopback.Mirror
	processes processes
	clock     clock
	// liveShare is a descriptor of that share's root.
	liveShare int
}

// Main is the whole of a guest's init. When it returns, the kernel panics and QEMU exits.
func Main() error {
	if slices.Contains(os.Args, protocol.ProbeFlag) {
		fmt.Println(protocol.ProbeAnswer)
		return errors.Join(unix.IoctlSetInt(unix.Stdout, unix.TCSBRK, 1), unix.Reboot(unix.LINUX_REBOOT_CMD_RESTART))
	}
	unix.Umask(0)
	if err := errors.Join(mount("devtmpfs", "/dev", "devtmpfs", 0, "mode=755"), loadModules()); err != nil {
		return err
	}
	port, err := openPort()
	if err != nil {
		return err
	}
	// This tells the driver that it can speak.
	if _, err := port.Write([]byte{0}); err != nil {
		return err
	}
	g := &guest{host: mux.New(port, mux.Guest)}
	g.ports = loopback.New(g.host)
	go reapChildren()
	protocol.Serve(g.host, g.serve)
	return errors.New("the host has gone")
}

func loadModules() error {
	modules, err := os.ReadDir(protocol.ModulesDir)
	if err != nil {
		return err
	}
	for _, entry := range modules {
		path := filepath.Join(protocol.ModulesDir, entry.Name())
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(unix.FinitModule(int(f.Fd()), "", 0), f.Close(), os.Remove(path)); err != nil {
			return fmt.Errorf("loading the module %s: %w", entry.Name(), err)
		}
	}
	return nil
}

func openPort() (*os.File, error) {
	path, err := awaitDevice("/dev/vport*")
	if err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// awaitDevice returns the device that matches a pattern, once its driver has found it.
func awaitDevice(pattern string) (string, error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return found[0], nil
		}
	}
	return "", fmt.Errorf("there is no device %s", pattern)
}

func (g *guest) serve(request protocol.Request, stream *mux.Stream) {
	var reply protocol.Reply
	var err error
	switch request.Op {
	case protocol.Run:
		if err := g.run(stream); err != nil {
			fmt.Println("wouldbe: starting a leader:", err) // The relay reports the command as killed.
		}
		return
	case protocol.DialPort:
		loopback.Dial(request, stream)
		return
	case protocol.Boot:
		err = errors.Join(setClock(request.Now), g.boot(*request.Setup))
	case protocol.Sync:
		err = g.clock.follow(request.Now)
		g.ports.Show(request.Ports)
		reply.Ports = g.ports.Servers()
	case protocol.Freeze, protocol.FreezeAndFlush:
		err = g.freeze(request.Op == protocol.FreezeAndFlush)
	case protocol.Thaw:
		err = g.processes.thaw(request.Delay)
	case protocol.DropCaches:
		err = os.WriteFile("/proc/sys/vm/drop_caches", []byte("2"), 0)
	case protocol.Terminate:
		go endAll(terminateGrace)
	case protocol.ShutDown:
		endAll(leftoverGrace)
		unix.Sync()
	}
	if err != nil {
		reply.Error = err.Error()
	}
	_ = protocol.Send(stream, reply) // The driver may have given up.
}

func (g *guest) boot(setup protocol.Setup) error {
	g.Setup = setup
	if err := g.buildRoot(); err != nil {
		return err
	}
	// A login's usual limits are set by programs that do not run here.
	files := syscall.Rlimit{Cur: 1 << 16, Max: 1 << 20}
	err := errors.Join(unix.Sethostname([]byte(g.Hostname)), syscall.Setrlimit(unix.RLIMIT_NOFILE, &files), raiseInterfaces(g.HasNetwork))
	if err != nil {
		return err
	}
	unix.Umask(0o022)
	for i, path := range g.Sockets {
		if err := g.forwardSocket(i, path); err != nil {
			return err
		}
	}
	return g.offerDocker()
}

// run starts a leader as the user, and joins it to a relay's stream.
func (g *guest) run(stream *mux.Stream) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	own := os.NewFile(uintptr(pair[0]), "leader")
	defer own.Close()
	user := &syscall.Credential{Uid: uint32(g.UID), Gid: uint32(g.GID)}
	for _, group := range g.Groups {
		user.Groups = append(user.Groups, uint32(group))
	}
	files := []uintptr{0, 1, 2, leader.RelayFD: uintptr(pair[1])}
	_, err = g.processes.start([]string{protocol.Program, protocol.LeaderFlag}, nil, files, user)
	if err := errors.Join(err, unix.Close(pair[1])); err != nil {
		return err
	}
	conn, err := net.FileConn(own)
	if err == nil {
		mux.Splice(conn.(*net.UnixConn), stream)
	}
	return err
}

func (g *guest) freeze(flush bool) error {
	if err := g.processes.freeze(); err != nil {
		return err
	}
	if flush {
		unix.Sync()
	}
	return dropCachedNames(g.liveShare)
}
