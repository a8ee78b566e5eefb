//go:build faults

package crash_test

import (
	"errors"
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// A ramDisk is a tmpfs whose limits can be moved.
type ramDisk string

func newRAMDisk(t *testing.T) ramDisk {
	testenv.NeedRoot(t)
	dir := testenv.Dir(t)
	must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "size=1g,nr_inodes=1m"))
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return ramDisk(dir)
}

// leave leaves room for so many more blocks or inodes.
func (d ramDisk) leave(t *testing.T, unit string, n uint64) {
	var st unix.Statfs_t
	must(t, unix.Statfs(string(d), &st))
	used := map[string]uint64{"nr_blocks": st.Blocks - st.Bfree, "nr_inodes": st.Files - st.Ffree}
	must(t, unix.Mount("", string(d), "", unix.MS_REMOUNT, fmt.Sprintf("%s=%d", unit, used[unit]+n)))
}

// TestFullDisk gives each operation one more block, or inode, at a time until it goes through.
func TestFullDisk(t *testing.T) {
	for _, unit := range []string{"nr_blocks", "nr_inodes"} {
		for _, sc := range scenarios() {
			if sc.crashed != "" || sc.script == bulk {
				continue
			}
			t.Run(unit+"/"+sc.name, func(t *testing.T) { sc.everyFillLevel(t, unit) })
		}
	}
}

func (sc scenario) everyFillLevel(t *testing.T, unit string) {
	disk := newRAMDisk(t)
	at := site{string(disk), string(disk), string(disk), "overlay"}
	w := sc.stage(t, at)
	before := w.look()
	w.do(sc.verb)
	after := w.look()
	w = sc.stage(t, at)
	for room := uint64(0); room < 200; room++ {
		disk.leave(t, unit, room)
		err := w.try(sc.verb)
		if err != nil && !errors.Is(err, unix.ENOSPC) {
			t.Fatalf("with room for %d, the error does not name the cause: %v", room, err)
		}
		// The real files must be whole at once, not only when there is room again.
		files := w.files()
		if files.Diff(before.files) != "" && files.Diff(after.files) != "" {
			t.Fatalf("with room for %d (%v):%s", room, err, files.Diff(before.files))
		}
		disk.leave(t, unit, 1<<16)
		now := w.look()
		undone, done := now.diff(before), now.diff(after)
		switch {
		case err == nil && done == "":
			t.Logf("%d fill levels", room+1)
			return
		case err == nil, undone != "" && done != "":
			t.Fatalf("with room for %d (%v), against the start:%s\nand against the end:%s", room, err, undone, done)
		case files.Diff(before.files) != "":
			t.Fatalf("with room for %d, real files have changed and yet the error is: %v", room, err)
		case undone != "" || done == "":
			w = sc.stage(t, at)
		}
	}
	t.Fatal("it never went through")
}

func TestGCMakesRoomOnAFullDisk(t *testing.T) {
	for _, unit := range []string{"nr_blocks", "nr_inodes"} {
		disk := newRAMDisk(t)
		w := site{string(disk), string(disk), string(disk), "overlay"}.world(t)
		w.run("s", "echo 1 >one")
		w.run("big", bulk)
		w.do("commit -s big", "undo", "commit -s big")
		must(t, testenv.Remove(w.state+"/reserve")) // or else the commit would fit
		disk.leave(t, unit, 0)
		if err := w.try("commit"); !errors.Is(err, unix.ENOSPC) {
			t.Fatalf("%s: got %v, want a full disk", unit, err)
		}
		// This is what the error tells the user to do.
		w.do("gc all", "commit")
	}
}
