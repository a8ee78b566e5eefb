package trap

import "golang.org/x/sys/unix"

func abis() []abi {
	return []abi{{
		arch: unix.AUDIT_ARCH_AARCH64, pointerSize: 8, ioctl: unix.SYS_IOCTL,
		calls: append([]numberedCall{
			{unix.SYS_LINKAT, callLinkat},
			{unix.SYS_RENAMEAT, callRenameat}, {unix.SYS_RENAMEAT2, callRenameat2},
			{unix.SYS_OPENAT, callOpenat}, {sysOpenat2, callOpenat2},
			{unix.SYS_EXECVE, callExecve}, {unix.SYS_EXECVEAT, callExecveat},
		}, attrCalls()...),
		acls: aclCalls(),
		denied: []uint32{
			unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD, unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE,
			unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_OPEN_BY_HANDLE_AT,
			unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_REBOOT, unix.SYS_ACCT, unix.SYS_SYSLOG,
		},
		absent: []uint32{unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_KEYCTL, sysIoUringSetup, sysIoUringEnter, sysIoUringRegister},
	}, {
		// These are the same calls in the same order, by their numbers on 32-bit ARM. Those that change attributes are left out.
		arch: unix.AUDIT_ARCH_ARM, pointerSize: 4, ioctl: 54,
		calls: []numberedCall{
			{9, callLink},
			{38, callRename}, {329, callRenameat}, {382, callRenameat2},
			{5, callOpen}, {322, callOpenat}, {sysOpenat2, callOpenat2},
			{11, callExecve}, {387, callExecveat},
		},
		denied: []uint32{347, 401, 128, 379, 129, 386, 364, 388, 371, 87, 115, 88, 51, 103},
		absent: []uint32{309, 310, 311, sysIoUringSetup, sysIoUringEnter, sysIoUringRegister},
	}}
}
