package commit

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A directory with a project quota gives its project to new entries, and an entry of another
// project cannot be renamed into it. A real file that is older than the quota has another project.

// inodeAttrs is the kernel's struct fsxattr.
type inodeAttrs struct {
	flags, _, _, project uint32
	_                    [12]byte
}

const (
	getInodeAttrs   = 0x801c581f // FS_IOC_FSGETXATTR
	setInodeAttrs   = 0x401c5820 // FS_IOC_FSSETXATTR
	inheritsProject = 0x200      // FS_XFLAG_PROJINHERIT
)

// editInodeAttrs calls edit with the attributes of a file or directory, and stores them if edit has
// changed them. It reports whether all that worked.
func editInodeAttrs(p tree.Path, edit func(*inodeAttrs)) bool {
	file, err := os.OpenFile(string(p), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	var attrs inodeAttrs
	call := func(request uintptr) bool {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, file.Fd(), request, uintptr(unsafe.Pointer(&attrs)))
		return errno == 0
	}
	if !call(getInodeAttrs) {
		return false
	}
	before := attrs
	edit(&attrs)
	return attrs == before || call(setInodeAttrs)
}

// acceptAnyProject lets the slots take old versions of any project. The new versions in them have
// inherited the right one by now. A failure here is ignored: it fails only a step that needs the
// change, and that step reports it.
func (p *plan) acceptAnyProject() {
	for _, dir := range p.asideDirs() {
		editInodeAttrs(dir, func(attrs *inodeAttrs) { attrs.flags &^= inheritsProject })
	}
}

// joinProject gives a step's old version the project of its real directory, so that it can be
// renamed back there. It reports whether that worked.
func joinProject(st step) bool {
	var project uint32
	return editInodeAttrs(st.Path.Dir(), func(attrs *inodeAttrs) { project = attrs.project }) &&
		editInodeAttrs(st.Slot, func(attrs *inodeAttrs) { attrs.project = project })
}
