package trap

// A call is a system call that the supervisor can be asked about.
type call int

const (
	callRename call = iota + 1
	callRenameat
	callRenameat2
	callOpen
	callOpenat
	callOpenat2
	callExecve
	callExecveat
)

func (c call) isRename() bool { return c <= callRenameat2 }

// An abi holds the system call numbers of one architecture that the machine can run.
type abi struct {
	arch        uint32
	pointerSize int
	ioctl       uint32
	calls       []numbered
	// denied is the kernel's attack surface that ordinary programs do not need: loading kernels and
	// modules, BPF, perf, userfaultfd, file handles, swap, reboot, accounting, the log, raw I/O.
	denied []uint32
	// absent are calls that programs can do without, and fall back from on ENOSYS: the keyrings,
	// which hold the host's secrets, and io_uring, whose operations no filter sees.
	absent []uint32
}

type numbered struct {
	number uint32
	call   call
}

// These have one number everywhere.
const (
	sysIoUringSetup, sysIoUringEnter, sysIoUringRegister = 425, 426, 427
	sysOpenat2                                           = 437
)
