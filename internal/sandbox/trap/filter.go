// Package trap is the sandbox's seccomp filter, and the listener that makes directory renames work
// on overlayfs and records what is read and run.
package trap

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Watch says which calls wait for a Listener.
type Watch struct {
	// Renames covers links too.
	Renames bool
	// Trace covers opens and execs.
	Trace bool
	// Execs covers only those.
	Execs bool
	// Attrs covers changes of mode, owner, times and xattrs.
	Attrs bool
	// ACLs covers reading and setting an xattr that is large enough to be an ACL which names someone.
	ACLs bool
}

func (w Watch) covers(c call) bool {
	switch {
	case c <= callRenameat2:
		return w.Renames
	case c <= callOpenat2:
		return w.Trace
	case c <= callExecveat:
		return w.Trace || w.Execs
	}
	return w.Attrs
}

// These are offsets in struct seccomp_data. An argument's offset is that of its low half.
const numberOffset, archOffset, arg1Offset, arg3Offset = 0, 4, 24, 40

// x32Bit marks the calls of amd64's third, abandoned, ABI. No real call's number is as large.
const x32Bit = 0x40000000

func program(w Watch) []bpf.Instruction {
	const (
		allow  = unix.SECCOMP_RET_ALLOW
		notify = unix.SECCOMP_RET_USER_NOTIF
		deny   = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
		absent = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	)
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	// anyOf gives the verdict if the loaded word is one of values.
	anyOf := func(values []uint32, verdict uint32) (code []bpf.Instruction) {
		for i, value := range values {
			jump := bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: uint8(len(values) - 1 - i)}
			if i == len(values)-1 {
				return append(code, bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: value, SkipTrue: 1}, bpf.RetConstant{Val: verdict})
			}
			code = append(code, jump)
		}
		return nil
	}
	code := []bpf.Instruction{load(archOffset)}
	for _, a := range abis() {
		var watched []uint32
		for _, n := range a.calls {
			if w.covers(n.call) {
				watched = append(watched, n.number)
			}
		}
		block := []bpf.Instruction{
			load(numberOffset),
			bpf.JumpIf{Cond: bpf.JumpLessThan, Val: x32Bit, SkipTrue: 1}, bpf.RetConstant{Val: absent},
		}
		block = append(block, anyOf(watched, notify)...)
		block = append(block, anyOf(a.denied, deny)...)
		block = append(block, anyOf(a.absent, absent)...)
		if w.ACLs {
			block = append(block, watchACLs(a.acls)...)
		}
		block = append(block, bpf.JumpIf{Cond: bpf.JumpEqual, Val: a.ioctl, SkipTrue: 1}, bpf.RetConstant{Val: allow}, load(arg1Offset))
		// Both of these ioctls can type into the terminal, and so into the user's shell.
		block = append(block, anyOf([]uint32{unix.TIOCSTI, unix.TIOCLINUX}, deny)...)
		block = append(block, bpf.RetConstant{Val: allow})
		code = append(code, bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: a.arch, SkipTrue: uint8(len(block))})
		code = append(code, block...)
	}
	return append(code, bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS})
}

// watchACLs sends the given calls to the listener only if their buffer has a size that an ACL with a named
// entry may have. It falls through for any other call. That keeps two common cases fast: ls, which asks
// for sizes and for labels in 255 bytes, and programs that copy an ACL which holds only a plain mode.
func watchACLs(calls []numberedCall) []bpf.Instruction {
	bySize := []bpf.Instruction{
		bpf.LoadAbsolute{Off: arg3Offset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpLessThan, Val: minNamingACL, SkipTrue: 2},
		bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: 3, SkipTrue: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW},
	}
	var code []bpf.Instruction
	for i, n := range calls {
		code = append(code, bpf.JumpIf{Cond: bpf.JumpEqual, Val: n.number, SkipTrue: uint8(len(calls) - i)})
	}
	return append(append(code, bpf.Jump{Skip: uint32(len(bySize))}), bySize...)
}

// Install filters the calling thread, which must have no_new_privs, and its future children.
// If anything is watched it returns a descriptor for a Listener; otherwise -1.
func Install(w Watch) (int, error) {
	raw, err := bpf.Assemble(program(w))
	if err != nil {
		return -1, err
	}
	prog := unix.SockFprog{Len: uint16(len(raw)), Filter: (*unix.SockFilter)(unsafe.Pointer(&raw[0]))}
	install := func(flags uintptr) (int, error) {
		// Without SPEC_ALLOW, kernels before 5.16 slow filtered processes down for Spectre.
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&prog)))
		if errno != 0 {
			return -1, os.NewSyscallError("seccomp", errno)
		}
		return int(fd), nil
	}
	if w == (Watch{}) {
		_, err := install(0)
		return -1, err
	}
	// Since 5.19, a signal need not interrupt a call that the listener is working on.
	fd, err := install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) {
		return install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	return fd, err
}
