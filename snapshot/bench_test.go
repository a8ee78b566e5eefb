package snapshot

import (
	"fmt"
	"os"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// BenchmarkBackends measures each step on 10,000 small files. Run it as root, with -benchtime 3x.
func BenchmarkBackends(b *testing.B) {
	check := func(b *testing.B, err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	for _, c := range []struct {
		name   Name
		fstype string
	}{{Btrfs, "btrfs"}, {Copy, "xfs"}} {
		b.Run(string(c.name), func(b *testing.B) {
			disk := tree.Path(testenv.Loop(b, c.fstype, 16<<30).Path)
			root := disk.Join("ws")
			if c.name == Btrfs {
				check(b, ioctlOnName(root, iocSubvolCreate))
			}
			for i := range 10_000 {
				dir := fmt.Sprintf("%s/%d/%d", root, i/2000, i/20)
				check(b, os.MkdirAll(dir, 0o755))
				check(b, os.WriteFile(fmt.Sprintf("%s/%d", dir, i), []byte("text\n"), 0o644))
			}
			check(b, syncFilesystem(root))
			backend, err := For(c.name)
			check(b, err)
			var area Area
			step := func(name string, do func(at Place) error) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						dir, err := os.MkdirTemp(string(disk), "area")
						check(b, err)
						check(b, do(Place{Root: root, Dir: tree.Path(dir)}))
					}
				})
			}
			step("create", func(at Place) (err error) {
				if err = backend.Create(b.Context(), at, nil); err == nil {
					area, err = backend.Open(at)
				}
				return err
			})
			step("touched", func(Place) error { _, err := area.Touched(b.Context()); return err })
			step("fork", func(at Place) error { return area.Fork(b.Context(), at.Dir, false) })
		})
	}
}
