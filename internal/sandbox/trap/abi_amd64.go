package trap

import "golang.org/x/sys/unix"

func abis() []abi {
	return []abi{{
		arch: unix.AUDIT_ARCH_X86_64, pointerSize: 8, ioctl: unix.SYS_IOCTL,
		calls: append([]numberedCall{
			{unix.SYS_LINK, callLink}, {unix.SYS_LINKAT, callLinkat},
			{unix.SYS_RENAME, callRename}, {unix.SYS_RENAMEAT, callRenameat}, {unix.SYS_RENAMEAT2, callRenameat2},
			{unix.SYS_OPEN, callOpen}, {unix.SYS_OPENAT, callOpenat}, {sysOpenat2, callOpenat2},
			{unix.SYS_EXECVE, callExecve}, {unix.SYS_EXECVEAT, callExecveat},
			{unix.SYS_CHMOD, callAttrPath}, {unix.SYS_CHOWN, callAttrPath}, {unix.SYS_LCHOWN, callAttrLink},
			{unix.SYS_UTIME, callAttrPath}, {unix.SYS_UTIMES, callAttrPath}, {unix.SYS_FUTIMESAT, callAttrAt},
		}, attrCalls()...),
		acls: aclCalls(),
		denied: []uint32{
			unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD, unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE,
			unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_OPEN_BY_HANDLE_AT,
			unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_REBOOT, unix.SYS_ACCT, unix.SYS_SYSLOG, unix.SYS_IOPL, unix.SYS_IOPERM,
		},
		absent: []uint32{unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_KEYCTL, sysIoUringSetup, sysIoUringEnter, sysIoUringRegister},
	}, {
		// These are the same calls in the same order, by their numbers on i386. Those that change attributes are left out.
		arch: unix.AUDIT_ARCH_I386, pointerSize: 4, ioctl: 54,
		calls: []numberedCall{
			{9, callLink},
			{38, callRename}, {302, callRenameat}, {353, callRenameat2},
			{5, callOpen}, {295, callOpenat}, {sysOpenat2, callOpenat2},
			{11, callExecve}, {358, callExecveat},
		},
		denied: []uint32{283, 128, 350, 129, 357, 336, 374, 342, 87, 115, 88, 51, 103, 110, 101},
		absent: []uint32{286, 287, 288, sysIoUringSetup, sysIoUringEnter, sysIoUringRegister},
	}}
}
