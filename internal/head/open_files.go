package head

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// IsOpenForWriting reports whether a process of the running session can still write to one of its files. That
// process's later writes would be lost if the file were replaced. The file's stamp proves nothing either, since only
// the first write through a memory mapping updates its times.
func (h *Head) IsOpenForWriting(n tree.Node) bool {
	if !h.Running || n.Kind != tree.File {
		return false
	}
	content, err := n.Open()
	if err != nil {
		return false
	}
	defer content.Close()
	file, onDisk := content.(*os.File)
	if !onDisk {
		return false
	}
	// The kernel refuses a read lease while any process has the file open for writing, or so mapped.
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
