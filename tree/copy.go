package tree

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const chunk = 128 << 10

var buffers = sync.Pool{New: func() any { return new([chunk]byte) }}

// CopyContent fills the empty file dst with n's content: by reflink if it can, else keeping holes.
func CopyContent(dst *os.File, n Node) error {
	s, err := n.Open()
	if err != nil {
		return err
	}
	defer s.Close()
	src, ok := s.(*os.File)
	if !ok || n.Size <= 4096 {
		return copyRange(dst, s, 0, n.Size)
	}
	if unix.IoctlFileClone(int(dst.Fd()), int(src.Fd())) == nil {
		return setLength(dst, dst, n.Size)
	}
	if n.Size <= chunk {
		return copyRange(dst, s, 0, n.Size)
	}
	for at := int64(0); at < n.Size; {
		start, end := nextData(src, at, n.Size)
		if err := copyFileRange(dst, src, start, end); err != nil {
			return err
		}
		at = end
	}
	return setLength(dst, src, n.Size)
}

// setLength gives dst its size, unless witness shows that the source has shrunk. The source's lost
// end would otherwise be copied as a hole.
func setLength(dst, witness *os.File, size int64) error {
	info, err := witness.Stat()
	switch {
	case err != nil:
		return err
	case info.Size() < size:
		return ErrChanged
	case witness == dst && info.Size() == size:
		return nil
	}
	return dst.Truncate(size)
}

// nextData returns the first stretch at or after from that is not a hole; (size, size) if none.
func nextData(f *os.File, from, size int64) (start, end int64) {
	start, err := unix.Seek(int(f.Fd()), from, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) || start >= size {
		return size, size
	} else if err != nil {
		return from, size
	}
	if end, err = unix.Seek(int(f.Fd()), start, unix.SEEK_HOLE); err != nil || end <= start {
		return start, size
	}
	return start, min(end, size)
}

func copyFileRange(dst, src *os.File, start, end int64) error {
	for start < end {
		from, to := start, start
		n, err := unix.CopyFileRange(int(src.Fd()), &from, int(dst.Fd()), &to, int(min(end-start, 1<<30)), 0)
		if err != nil || n == 0 {
			return copyRange(dst, src, start, end) // also reports any error that is real
		}
		start += int64(n)
	}
	return nil
}

func copyRange(dst *os.File, src io.ReaderAt, start, end int64) error {
	buf := buffers.Get().(*[chunk]byte)
	defer buffers.Put(buf)
	for ; start < end; start += chunk {
		part := buf[:min(end-start, chunk)]
		if n, err := src.ReadAt(part, start); n < len(part) {
			if errors.Is(err, io.EOF) {
				return ErrChanged
			}
			return err
		}
		if _, err := dst.WriteAt(part, start); err != nil {
			return err
		}
	}
	return nil
}
