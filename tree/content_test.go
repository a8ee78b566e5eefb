package tree

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestContent(t *testing.T) { testContent(t, Path(testenv.Dir(t))) }

func TestContentWithReflinks(t *testing.T) {
	for name, disk := range map[string][]string{"xfs": {"xfs"}, "btrfs": {"btrfs"}, "compressed btrfs": {"btrfs", "compress-force=zlib"}} {
		t.Run(name, func(t *testing.T) { testContent(t, Path(testenv.Loop(t, disk[0], 1<<30, disk[1:]...).Path)) })
	}
}

// disturb writes, punches, preallocates or moves a stretch. Its few byte values and coarse offsets
// make files with equal bytes and unequal extents common.
func disturb(t *testing.T, random *rand.Rand, p Path, size int64) {
	const unit = 64 << 10
	f := get(os.OpenFile(string(p), os.O_RDWR, 0))(t)
	defer f.Close()
	fd, at := int(f.Fd()), random.Int64N(size/unit)*unit
	var err error
	switch random.IntN(6) {
	case 0:
		_, err = f.WriteAt([]byte{byte(random.IntN(2))}, []int64{at, at + unit - 1, size - 1}[random.IntN(3)])
	case 1:
		err = unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, at, unit)
	case 2:
		err = unix.Fallocate(fd, 0, at, unit)
	case 3:
		err = unix.IoctlFileCloneRange(fd, &unix.FileCloneRange{Src_fd: int64(fd), Src_offset: uint64(at+unit) % uint64(size/unit*unit), Src_length: unit, Dest_offset: uint64(at)})
	default:
		_, err = f.WriteAt(bytes.Repeat([]byte{byte(random.IntN(3))}, unit), at)
	}
	if !errors.Is(err, unix.EOPNOTSUPP) {
		must(t, err)
	}
}

// testContent checks CopyContent and SameContent, with all their shortcuts, against plain reads.
func testContent(t *testing.T, dir Path) {
	testShrinking(t, dir)
	const size = 10*chunk + 123
	random, live, a, b := rand.New(rand.NewPCG(1, 2)), Live(), dir.Join("a"), dir.Join("b")
	sh(t, dir, "touch a")
	must(t, os.Truncate(string(a), size))
	outcomes := map[bool]int{}
	for round := range 80 {
		disturb(t, random, a, size)
		must(t, live.Put(b, get(live.Stat(a))(t)))
		for step := range 3 {
			want := bytes.Equal(get(os.ReadFile(string(a)))(t), get(os.ReadFile(string(b)))(t))
			if got := get(SameContent(get(live.Stat(a))(t), get(live.Stat(b))(t)))(t); got != want || step == 0 && !want {
				t.Fatalf("round %d, step %d: equal is %t, but SameContent says %t", round, step, want, got)
			}
			outcomes[want]++
			disturb(t, random, []Path{a, b}[random.IntN(2)], size)
		}
	}
	if outcomes[true] < 100 || outcomes[false] < 20 {
		t.Fatalf("the edits are one-sided: %v", outcomes)
	}
}

func TestEqualOffsetsOnTwoDisksProveNothing(t *testing.T) {
	var nodes []Node
	for _, letter := range []string{"a", "b"} {
		disk := Path(testenv.Loop(t, "xfs", 1<<30).Path)
		sh(t, disk, "head -c 2000000 /dev/zero | tr '\\0' "+letter+" >f; cp --reflink=always f g")
		nodes = append(nodes, get(Live().Stat(disk.Join("f")))(t))
	}
	if get(SameContent(nodes[0], nodes[1]))(t) {
		t.Fatal("they pass for equal")
	}
}

func TestCopyKeepsHoles(t *testing.T) {
	r := newRoot(t, "truncate -s 10G a; echo middle >>a; truncate -s 30G a")
	a := get(r.Stat("/ws/a"))(t)
	must(t, r.Put("/ws/b", a))
	b := get(r.Stat("/ws/b"))(t)
	if own := get(OwnBytes(b))(t); own == 0 || own > 4<<20 || !get(SameContent(a, b))(t) {
		t.Fatalf("the copy holds %d of %d bytes", own, b.Size)
	}
	sh(t, r.Real, "test $(stat -c %b b) -lt 10000")
}

func testShrinking(t *testing.T, dir Path) {
	for _, size := range []string{"100", "100000", "3000000"} {
		sh(t, dir, "head -c "+size+" /dev/urandom >shrinks")
		a := get(Live().Stat(dir.Join("shrinks")))(t)
		sh(t, dir, "truncate -s 10 shrinks")
		if err := Live().Put(dir.Join("copy"), a); !errors.Is(err, ErrChanged) {
			t.Errorf("from %s bytes: %v", size, err)
		}
	}
}

func TestSameContentOfOtherKinds(t *testing.T) {
	r := newRoot(t, "echo 1 >file; echo 2 >other; ln -s file link; ln -s other link2; mkfifo pipe; mkdir dir")
	paths := append(walked(t, r), "/ws/absent")
	for _, p := range paths {
		for _, q := range paths {
			if got := get(SameContent(get(r.Stat(p))(t), get(r.Stat(q))(t)))(t); got != (p == q) {
				t.Errorf("%s and %s: %t", p, q, got)
			}
		}
	}
	file := get(r.Stat("/ws/file"))(t)
	if !get(SameContent(file, file.WithBytes([]byte("1\n"))))(t) {
		t.Error("a file differs from its bytes in memory")
	}
}
