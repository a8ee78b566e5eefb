package supervisor

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// The versions of Landlock that brought the features which the sandbox uses.
const (
	// LandlockRename lets files move between directories.
	LandlockRename = 2
	// LandlockTruncate can deny truncation.
	LandlockTruncate = 3
	// LandlockScopes can cut off signals and abstract sockets.
	LandlockScopes = 6
	// LandlockSockets can cut off sockets by path.
	LandlockSockets = 9
)

// LandlockVersion returns the kernel's Landlock ABI.
func LandlockVersion() (int, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, errno
	}
	return int(version), nil
}

// restrictByLandlock restricts only the calling thread, which go-landlock cannot do. In a sandbox with
// namespaces it sets only the scopes, because any filesystem rule would forbid a nested sandbox to mount.
func restrictByLandlock(config wire.Config) error {
	version, err := LandlockVersion()
	if !config.Confined && version < LandlockScopes {
		return nil
	} else if err != nil {
		return os.NewSyscallError("landlock", err)
	}
	var attr unix.LandlockRulesetAttr
	if version >= LandlockScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	if config.Confined {
		attr.Handled_access_fs = handledAccess(version)
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return os.NewSyscallError("landlock_create_ruleset", errno)
	}
	defer unix.Close(int(ruleset))
	for _, path := range config.Readable {
		if err := allow(ruleset, path, unix.LANDLOCK_ACCESS_FS_READ_FILE); err != nil {
			return err
		}
	}
	for _, path := range config.Writable {
		if err := allow(ruleset, path, attr.Handled_access_fs&^(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR|unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)); err != nil {
			return err
		}
	}
	// An empty directory can be removed, since programs make such directories as locks.
	const growing = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE |
		unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR
	for _, path := range config.Growable {
		if err := allow(ruleset, path, attr.Handled_access_fs&growing); err != nil {
			return err
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}

func handledAccess(version int) uint64 {
	// Start from all the rights of Landlock's first version, except running programs and listing directories.
	access := uint64(unix.LANDLOCK_ACCESS_FS_MAKE_SYM<<1-1) &^ (unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_DIR)
	if version >= LandlockRename {
		access |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if version >= LandlockTruncate {
		access |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version >= LandlockSockets {
		access |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	return access
}

// allow grants access at and below path. A path that the supervisor cannot open needs no rule.
func allow(ruleset uintptr, path string, access uint64) error {
	const fileAccess = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if unix.Fstat(fd, &st) == nil && st.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return &os.PathError{Op: "landlock_add_rule", Path: path, Err: errno}
	}
	return nil
}
