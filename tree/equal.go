package tree

import (
	"bytes"
	"errors"
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SameContent reports whether two nodes are of one kind and hold the same bytes, link target or
// device. It does not read files of different sizes, holes, or extents that the files share.
func SameContent(a, b Node) (bool, error) {
	sameTarget := a.Target == b.Target && a.Rdev == b.Rdev
	if a.Kind != b.Kind || a.Size != b.Size || !sameTarget {
		return false, nil
	}
	if a.Kind != File || a.Size == 0 {
		return true, nil
	}
	if a.onlyDigest() || b.onlyDigest() {
		return sameDigest(a, b)
	}
	x, err := a.Open()
	if err != nil {
		return false, err
	}
	defer x.Close()
	y, err := b.Open()
	if err != nil {
		return false, err
	}
	defer y.Close()
	fx, okx := x.(*os.File)
	fy, oky := y.(*os.File)
	if !okx || !oky || a.Size <= 8*chunk {
		return sameRange(x, y, 0, a.Size)
	}
	return sameFiles(fx, fy, a.Size)
}

func sameFiles(x, y *os.File, size int64) (bool, error) {
	var ex, ey []extent
	if sameFilesystem(x, y) {
		ex, ey = sharedExtents(x), sharedExtents(y)
	}
	dx, dy := dataMap{f: x, size: size}, dataMap{f: y, size: size}
	for at := int64(0); at < size; {
		for len(ex) > 0 && ex[0].end() <= at {
			ex = ex[1:]
		}
		for len(ey) > 0 && ey[0].end() <= at {
			ey = ey[1:]
		}
		end := size
		if len(ex) > 0 && len(ey) > 0 {
			if from := max(ex[0].logical, ey[0].logical); from > at {
				end = min(end, from)
			} else if end = min(end, ex[0].end(), ey[0].end()); ex[0].physical-ex[0].logical == ey[0].physical-ey[0].logical {
				at = end
				continue
			}
		}
		sx, endx := dx.next(at, end)
		sy, endy := dy.next(at, end)
		end = min(endx, endy)
		if same, err := sameRange(x, y, min(sx, sy), end); !same {
			return false, err
		}
		at = end
	}
	return true, nil
}

// A dataMap remembers a file's current stretch of data. Finding its end costs a pass over its
// extents, which must not be repeated for every hole or edit in the other file.
type dataMap struct {
	f                *os.File
	size, start, end int64
}

// next is nextData, for offsets that never go back.
func (m *dataMap) next(from, limit int64) (start, end int64) {
	if from >= m.end {
		m.start, m.end = nextData(m.f, from, m.size)
	}
	return min(max(m.start, from), limit), min(m.end, limit)
}

// OwnBytes returns roughly how much disk n takes, leaving out a large file's holes and reflinks.
func OwnBytes(n Node) (int64, error) {
	if n.Size <= 8*chunk {
		return n.Size, nil
	}
	s, err := n.Open()
	if err != nil {
		return 0, err
	}
	defer s.Close()
	f, ok := s.(*os.File)
	if !ok {
		return n.Size, nil
	}
	var own int64 // not from the block count, which on ZFS lags seconds behind
	for start, end := nextData(f, 0, n.Size); start < end; start, end = nextData(f, end, n.Size) {
		own += end - start
	}
	for _, e := range sharedExtents(f) {
		own -= e.length
	}
	return max(own, 0), nil
}

func sameRange(x, y io.ReaderAt, start, end int64) (bool, error) {
	bx, by := buffers.Get().(*[chunk]byte), buffers.Get().(*[chunk]byte)
	defer buffers.Put(bx)
	defer buffers.Put(by)
	for ; start < end; start += chunk {
		size := min(end-start, chunk)
		nx, errx := x.ReadAt(bx[:size], start)
		ny, erry := y.ReadAt(by[:size], start)
		for _, err := range []error{errx, erry} {
			if err != nil && !errors.Is(err, io.EOF) {
				return false, err
			}
		}
		if !bytes.Equal(bx[:nx], by[:ny]) {
			return false, nil
		}
	}
	return true, nil
}

// sameFilesystem reports whether physical offsets in x and y mean the same. Subvolumes of one btrfs
// differ in device number, so ask for an empty clone: only a foreign filesystem answers EXDEV, and
// a read-only descriptor is refused before anything happens.
func sameFilesystem(x, y *os.File) bool {
	return errors.Is(unix.IoctlFileClone(int(x.Fd()), int(y.Fd())), unix.EBADF)
}

// extent is the kernel's struct fiemap_extent.
type extent struct {
	logical, physical, length int64
	_                         [2]uint64
	flags                     uint32
	_                         [3]uint32
}

func (e extent) end() int64 { return e.logical + e.length }

// sharedExtents lists the extents of f that are reflinked and whose place on disk identifies their
// bytes. It is only a shortcut, so on any error it lists none.
func sharedExtents(f *os.File) []extent {
	const fiemap, flushFirst, last, shared = 0xc020660b, 1, 1, 0x2000
	var req struct {
		start, length           int64
		flags, mapped, count, _ uint32
		extents                 [256]extent
	}
	var all []extent
	for {
		req.length, req.flags, req.count = 1<<62, flushFirst, uint32(len(req.extents))
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, f.Fd(), fiemap, uintptr(unsafe.Pointer(&req))); errno != 0 {
			return nil
		}
		if req.mapped == 0 {
			return all
		}
		for _, e := range req.extents[:req.mapped] {
			if e.flags&^last == shared {
				all = append(all, e)
			}
			req.start = e.end()
		}
	}
}
