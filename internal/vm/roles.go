package vm

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/wouldbe-cli/wouldbe/internal/vm/driver"
	"github.com/wouldbe-cli/wouldbe/internal/vm/guest"
	"github.com/wouldbe-cli/wouldbe/internal/vm/leader"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
	"github.com/wouldbe-cli/wouldbe/internal/vm/relay"
	"github.com/wouldbe-cli/wouldbe/internal/vm/sudo"
)

// TakeOverIfAsked never returns in a process that was started as a part of a virtual machine. In any other it only
// asks for the process's user.
func TakeOverIfAsked() {
	if len(os.Args) == 0 {
		return
	}
	name, args := os.Args[0], os.Args[1:]
	startedAs := func(program, flag string) bool { return name == program && len(args) > 0 && args[0] == flag }
	// The supervisor starts its own program by this name.
	const fromSupervisor = "/proc/self/exe"
	switch {
	case startedAs(fromSupervisor, protocol.DriverFlag):
		exit("driver", driver.Main())
	case startedAs(fromSupervisor, protocol.RelayFlag) && len(args) > 2:
		os.Exit(relay.Main(args[1], args[2:]))
	case startedAs("/init", protocol.InitFlag) && os.Getpid() == 1:
		exit("init", guest.Main())
	case startedAs(protocol.Program, protocol.LeaderFlag):
		exit("leader", leader.Main())
	case filepath.Base(name) == "sudo" && isGuestsProgram():
		os.Exit(sudo.Main(args))
	case filepath.Base(name) == filepath.Base(sudo.Podman) && isGuestsProgram():
		os.Exit(sudo.Main(append([]string{"--", sudo.Podman}, args...)))
	case os.Geteuid() != os.Getuid() && isGuestsProgram():
		// A command such as the SSH server starts this program by the name /proc/self/exe, and is not meant to be root.
		if err := syscall.Setuid(os.Getuid()); err != nil {
			exit("giving up root", err)
		}
	}
}

func isGuestsProgram() bool {
	program, err := os.Executable()
	return err == nil && program == protocol.Program
}

func exit(part string, err error) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "wouldbe: %s: %v\n", part, err)
		os.Exit(1)
	}
	os.Exit(0)
}
