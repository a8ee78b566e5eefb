package snapshot

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// bytesRead returns how much this process has read, which stands in for time.
func bytesRead(t *testing.T) (n int64) {
	_, after, _ := strings.Cut(string(get(os.ReadFile("/proc/self/io"))(t)), "rchar:")
	get(fmt.Sscan(after, &n))(t)
	return n
}

func freeSpace(t *testing.T, dir tree.Path) int64 {
	var st unix.Statfs_t
	must(t, syncFilesystem(dir))
	must(t, unix.Statfs(string(dir), &st))
	return int64(st.Bavail) * st.Frsize
}

// makeHuge makes a 30 GiB file on a small disk: 20 GiB of reflinks to one stretch, and 10 GiB of holes.
func makeHuge(t *testing.T, p tree.Path) {
	const stretch = 32 << 20
	f := get(os.Create(string(p)))(t)
	defer f.Close()
	get(f.WriteString(strings.Repeat("x", stretch)))(t)
	for at := uint64(stretch); at < 30<<30; at += stretch {
		if at>>30%3 != 2 {
			must(t, unix.IoctlFileCloneRange(int(f.Fd()), &unix.FileCloneRange{Src_fd: int64(f.Fd()), Src_length: stretch, Dest_offset: at}))
		}
	}
	must(t, f.Truncate(30<<30))
}

func TestHugeFilesCostOnlyTheirChange(t *testing.T) {
	for fstype, name := range map[string]Name{"btrfs": Btrfs, "xfs": Copy} {
		t.Run(fstype, func(t *testing.T) {
			disk := tree.Path(testenv.Loop(t, fstype, 1<<30).Path)
			s := plainSite(t, name, disk)
			if name == Btrfs {
				s = subvolumeSite(t, disk)
			}
			huge := s.root.Join("huge")
			makeHuge(t, huge)
			sh(t, s.root, "for i in $(seq 30); do truncate -s 1G $i; done")
			free := freeSpace(t, disk)
			cheap := func(what string, step func()) {
				start, read := time.Now(), bytesRead(t)
				step()
				t.Logf("%s: %v", what, time.Since(start).Round(100*time.Microsecond))
				if read = bytesRead(t) - read; read > 4<<20 {
					t.Errorf("%s read %d bytes", what, read)
				}
			}
			var v view
			cheap("start", func() { v = s.create("") })
			base := get(v.base().Stat(huge))(t)
			compare := func(a, b tree.Node, want bool) func() {
				return func() {
					if get(tree.SameContent(a, b))(t) != want {
						t.Errorf("equal: %t", !want)
					}
				}
			}
			v.run("printf x | dd of=huge bs=1 seek=1000000000 conv=notrunc status=none")
			cheap("compare, a page rewritten", compare(base, get(v.area().Head().Stat(huge))(t), true))
			v.run("printf y | dd of=huge bs=1 seek=31000000000 conv=notrunc status=none")
			var head tree.Node
			cheap("list", func() { head = get(v.area().Touched(t.Context()))(t)[1].Head })
			cheap("compare, a page changed", compare(base, head, false))
			cheap("copy back", func() { must(t, tree.Live().Put(huge, head)) })
			cheap("compare the copy", compare(get(tree.Live().Stat(huge))(t), head, true))

			landed := get(os.Open(string(huge)))(t)
			defer landed.Close()
			if hole := get(landed.Seek(0, unix.SEEK_HOLE))(t); hole != 2<<30 {
				t.Errorf("the first hole is at %d", hole)
			}
			if used, usage := free-freeSpace(t, disk), get(v.area().Usage(t.Context()))(t); used > 16<<20 || usage > 16<<20 {
				t.Errorf("it took %d bytes, and reports %d", used, usage)
			}
		})
	}
}
