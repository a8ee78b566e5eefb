package trap

import "golang.org/x/sys/unix"

// A call is a system call that the supervisor can be asked about.
type call int

const (
	callLink call = iota + 1
	callLinkat
	callRename
	callRenameat
	callRenameat2
	callOpen
	callOpenat
	callOpenat2
	callExecve
	callExecveat
	// The calls that change a file's attributes are grouped by how they name the file: by a path, by a
	// path whose last symlink is not followed, by a descriptor, or by a descriptor and a path. The digit in
	// the last three is the index of the argument that holds AT_ flags.
	callAttrPath
	callAttrLink
	callAttrFD
	callAttrAt
	callAttrAtFlags2
	callAttrAtFlags3
	callAttrAtFlags4
	// The calls that read or set an xattr are watched only for a size that an ACL may have.
	callGetxattr
	callLgetxattr
	callFgetxattr
	callSetxattr
	callLsetxattr
	callFsetxattr
)

// An abi holds the system call numbers of one architecture that the machine can run.
type abi struct {
	arch        uint32
	pointerSize int
	ioctl       uint32
	calls       []numberedCall
	acls        []numberedCall
	// denied is the kernel's attack surface that ordinary programs do not need: loading kernels and
	// modules, BPF, perf, userfaultfd, file handles, swap, reboot, accounting, the log, raw I/O.
	denied []uint32
	// absent are calls that programs can do without, and fall back from on ENOSYS: the keyrings,
	// which hold the host's secrets, and io_uring, whose operations no filter sees.
	absent []uint32
}

type numberedCall struct {
	number uint32
	call   call
}

// attrCalls returns the calls that change attributes on every 64-bit architecture.
func attrCalls() []numberedCall {
	return []numberedCall{
		{unix.SYS_FCHMOD, callAttrFD}, {unix.SYS_FCHMODAT, callAttrAt}, {unix.SYS_FCHMODAT2, callAttrAtFlags3},
		{unix.SYS_FCHOWN, callAttrFD}, {unix.SYS_FCHOWNAT, callAttrAtFlags4}, {unix.SYS_UTIMENSAT, callAttrAtFlags3},
		{unix.SYS_SETXATTR, callAttrPath}, {unix.SYS_LSETXATTR, callAttrLink}, {unix.SYS_FSETXATTR, callAttrFD},
		{unix.SYS_REMOVEXATTR, callAttrPath}, {unix.SYS_LREMOVEXATTR, callAttrLink}, {unix.SYS_FREMOVEXATTR, callAttrFD},
		{unix.SYS_SETXATTRAT, callAttrAtFlags2}, {unix.SYS_REMOVEXATTRAT, callAttrAtFlags2},
	}
}

// aclCalls returns the calls that may carry an ACL, on a 64-bit architecture.
func aclCalls() []numberedCall {
	return []numberedCall{
		{unix.SYS_GETXATTR, callGetxattr}, {unix.SYS_LGETXATTR, callLgetxattr}, {unix.SYS_FGETXATTR, callFgetxattr},
		{unix.SYS_SETXATTR, callSetxattr}, {unix.SYS_LSETXATTR, callLsetxattr}, {unix.SYS_FSETXATTR, callFsetxattr},
	}
}

// These calls have the same number on every architecture.
const (
	sysIoUringSetup, sysIoUringEnter, sysIoUringRegister = 425, 426, 427
	sysOpenat2                                           = 437
)
