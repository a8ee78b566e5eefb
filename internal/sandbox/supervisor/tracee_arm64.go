package supervisor

import "golang.org/x/sys/unix"

const syscallInstruction, instructionAlignment = "\x01\x00\x00\xd4", 4 // svc #0

func prepareCall(r *unix.PtraceRegs, pc, number uint64, args [6]uint64) {
	r.Pc, r.Regs[8] = pc, number
	copy(r.Regs[:], args[:])
}

func callResult(r *unix.PtraceRegs) uint64 { return r.Regs[0] }
