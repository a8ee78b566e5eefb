package qemu

import "golang.org/x/sys/unix"

// oldOwnerCalls lists the calls for changing an owner that only older architectures have.
func oldOwnerCalls() []uint32 { return []uint32{unix.SYS_CHOWN, unix.SYS_LCHOWN} }
