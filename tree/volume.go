package tree

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/fsxattr"
)

// A Volume identifies a stretch of filesystem within which rename works. Two bind mounts, two btrfs
// subvolumes, two fscrypt policies or two quota projects are different volumes.
type Volume struct {
	mount, dev uint64
	encryption string
	project    uint32
}

// SameMount reports whether two volumes are in one mount, where reflinks work between them.
func (v Volume) SameMount(w Volume) bool { return v.mount == w.mount }

// Encryption returns the volume's fscrypt policy as the kernel encodes it, or "" if it has none. A
// policy names its key and holds nothing secret.
func (v Volume) Encryption() string { return v.encryption }

// VolumeOf returns the volume of a real directory.
func VolumeOf(dir Path) (Volume, error) {
	d, err := OpenDir(dir)
	if err != nil {
		return Volume{}, err
	}
	defer d.Close()
	var st unix.Statx_t
	if err := unix.Statx(d.fd, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &st); err != nil {
		return Volume{}, pathError("stat", d.path, err)
	}
	v := Volume{mount: st.Mnt_id, dev: unix.Mkdev(st.Dev_major, st.Dev_minor)}
	// A directory that cannot be read counts as having no policy and no project.
	if fd, err := unix.Openat(d.fd, ".", unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		defer unix.Close(fd)
		v.project = inheritedProject(fd)
		if st.Attributes&unix.STATX_ATTR_ENCRYPTED != 0 {
			v.encryption = encryptionPolicy(fd)
		}
	}
	return v, nil
}

// inheritedProject returns the quota project that a directory gives to new entries, or 0.
func inheritedProject(fd int) uint32 {
	attrs, err := fsxattr.Get(fd)
	if err != nil || attrs.Flags&fsxattr.InheritsProject == 0 {
		return 0
	}
	return attrs.Project
}

func encryptionPolicy(fd int) string {
	var arg unix.FscryptGetPolicyExArg
	arg.Size = uint64(len(arg.Policy))
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.FS_IOC_GET_ENCRYPTION_POLICY_EX, uintptr(unsafe.Pointer(&arg)))
	if errno != 0 {
		return "unknown"
	}
	return string(arg.Policy[:arg.Size])
}
