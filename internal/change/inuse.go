package change

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// MarkInUse makes a conflict of each change that would replace or remove a file which a process
// has open for writing: its later writes would go to a file that is no longer there. Only the
// processes that this user may inspect are seen.
func (p *Plan) MarkInUse() {
	type inode struct{ dev, ino uint64 }
	targets := map[inode][]*Change{}
	for _, c := range p.Changes {
		if c.Live.Kind == tree.File && c.Conflict == "" {
			id := inode{c.Live.Dev, c.Live.Ino}
			targets[id] = append(targets[id], c)
		}
	}
	if len(targets) == 0 {
		return
	}
	dropped := map[*Change]bool{}
	eachWriter(func(pid string, file *unix.Statx_t) {
		for _, c := range targets[inode{unix.Mkdev(file.Dev_major, file.Dev_minor), file.Ino}] {
			name, _ := os.ReadFile("/proc/" + pid + "/comm")
			why := fmt.Sprintf("%s (process %s) has it open for writing", strings.TrimSpace(string(name)), pid)
			for _, c := range append(p.companions(c), c) {
				p.block(c, why, dropped)
			}
		}
	})
	kept := p.Changes[:0]
	for _, c := range p.Changes {
		if dropped[c] {
			p.Moot = append(p.Moot, c)
		} else {
			kept = append(kept, c)
		}
	}
	p.Changes = kept
}

// block stops a change, and the removal of the directories above it.
func (p *Plan) block(c *Change, why string, dropped map[*Change]bool) {
	for ; c != nil && c.Conflict == ""; c = p.Find(c.Path.Dir()) {
		if c.Yields() {
			dropped[c] = true
		} else {
			c.Conflict = why
		}
		if parent := p.Find(c.Path.Dir()); parent == nil || !parent.RemovesDir() {
			return
		}
	}
}

// eachWriter visits every descriptor that is open for writing. Processes come and go meanwhile, so
// errors mean nothing.
func eachWriter(visit func(pid string, file *unix.Statx_t)) {
	pids, _ := tree.Live().List("/proc")
	for _, pid := range pids {
		if pid[0] < '0' || pid[0] > '9' {
			continue
		}
		dir, err := os.Open("/proc/" + pid + "/fd")
		if err != nil {
			continue
		}
		fds, _ := dir.Readdirnames(-1)
		for _, fd := range fds {
			// The link's own mode tells how the file was opened.
			var st unix.Statx_t
			if unix.Statx(int(dir.Fd()), fd, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MODE, &st) == nil && st.Mode&unix.S_IWUSR != 0 &&
				unix.Statx(int(dir.Fd()), fd, unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &st) == nil {
				visit(pid, &st)
			}
		}
		dir.Close()
	}
}
