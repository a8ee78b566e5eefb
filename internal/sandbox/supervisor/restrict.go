package supervisor

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/acl"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/trap"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// rootCaps are what root keeps: enough to install packages and add users, but not to change
// mounts, reach the supervisor or touch the network's configuration.
const rootCaps = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETPCAP | 1<<unix.CAP_SETFCAP |
	1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_SYS_CHROOT | 1<<unix.CAP_AUDIT_WRITE

// restrictThread gives the calling thread a command's rights. It returns a seccomp listener, or -1.
func restrictThread(config wire.Config, warn func(string)) (int, error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, os.NewSyscallError("prctl", err)
	}
	if err := restrictByLandlock(config); err != nil {
		return -1, err
	}
	if err := dropCapabilities(); err != nil {
		return -1, err
	}
	watch := trap.Watch{Renames: config.RenameTrap, Trace: config.Trace, Execs: config.JudgesPrograms, Attrs: config.Confined, ACLs: acl.Needed(config)}
	listener, err := trap.Install(watch)
	if err == nil || watch == (trap.Watch{}) {
		return listener, err
	}
	if len(config.ProgramRules) > 0 {
		return -1, fmt.Errorf("the rules for programs cannot be enforced: no seccomp listener is allowed here (%w)", err)
	}
	// A process can have only one seccomp listener, and some container runtimes have installed their own.
	if watch.Renames {
		warn(fmt.Sprintf("renaming an existing directory will fail with EXDEV: no seccomp listener is allowed here (%v)", err))
	}
	if watch.Trace {
		warn(fmt.Sprintf("files and programs will not be traced: no seccomp listener is allowed here (%v)", err))
	}
	if watch.Attrs {
		warn(fmt.Sprintf("chmod, chown and touch can reach real files: no seccomp listener is allowed here (%v)", err))
	}
	return trap.Install(trap.Watch{})
}

func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var have, keep [2]unix.CapUserData
	if err := unix.Capget(&header, &have[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	if os.Geteuid() == 0 {
		keep[0].Permitted = rootCaps & have[0].Permitted
		keep[0].Effective = keep[0].Permitted
	}
	// no_new_privs already stops an exec from regaining a capability. The bounding set is reduced as well,
	// so that tools which read it see the truth.
	for c := uintptr(0); keep[0].Permitted&(1<<unix.CAP_SETPCAP) != 0; c++ {
		if uint64(rootCaps)&(1<<c) != 0 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break
		} else if err != nil {
			return os.NewSyscallError("prctl", err)
		}
	}
	return os.NewSyscallError("capset", unix.Capset(&header, &keep[0]))
}
