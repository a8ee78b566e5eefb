package supervisor

import "golang.org/x/sys/unix"

const syscallInstruction, instructionAlignment = "\x0f\x05", 1

func prepareCall(r *unix.PtraceRegs, pc, number uint64, args [6]uint64) {
	// With no call in progress, the kernel does not move the instruction pointer to restart one.
	r.Rip, r.Rax, r.Orig_rax = pc, number, ^uint64(0)
	r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9 = args[0], args[1], args[2], args[3], args[4], args[5]
}

func callResult(r *unix.PtraceRegs) uint64 { return r.Rax }
