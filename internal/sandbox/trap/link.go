package trap

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// link makes a local `git clone` copy objects instead of linking them. A link copies the source up,
// which changes its inode number, and git takes that for an attack and dies. After EXDEV it copies.
func link(c caller, from, to uint64) unix.Errno {
	source, _ := c.text(from)
	end := strings.LastIndex(source, "objects/")
	if end < 0 {
		return 0
	}
	// Within one repository, git links each new object into place.
	if target, _ := c.text(to); strings.HasPrefix(target, source[:end+len("objects/")]) {
		return 0
	}
	if name, err := os.ReadFile("/proc/" + strconv.Itoa(c.tid) + "/comm"); err != nil || string(name) != "git\n" {
		return 0
	}
	return unix.EXDEV
}
