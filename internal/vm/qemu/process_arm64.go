package qemu

// oldOwnerCalls lists the calls for changing an owner that only older architectures have.
func oldOwnerCalls() []uint32 { return nil }
