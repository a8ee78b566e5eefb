package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/fault"
)

// A Log is an append-only file of values. A frame that a crash cut short is not part of the log.
// Several processes may append; one Log is not safe for concurrent use.
type Log[T any] struct {
	format Format[T]
	path   string
	read   int64 // where the next Read begins
	whole  int64 // up to where frames are known to be whole
}

// Log returns the log at path. A file that does not exist yet is an empty log.
func (f Format[T]) Log(path string) *Log[T] { return &Log[T]{format: f, path: path} }

// Size returns the length of the part that has been read or appended.
func (l *Log[T]) Size() int64 { return l.whole }

// End returns where the next value goes, for ReadAt, if no other process appends.
func (l *Log[T]) End() int64 { return max(l.whole, int64(len(l.format.header()))) }

// ReadAt returns the one value that begins at an offset in the log at path.
func (f Format[T]) ReadAt(path string, offset int64) (value T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return value, err
	}
	defer file.Close()
	var size uint64
	if err := binary.Read(io.NewSectionReader(file, offset, 8), binary.LittleEndian, &size); err != nil {
		return value, err
	}
	data, err := io.ReadAll(io.NewSectionReader(file, offset, 12+int64(size)))
	if frame, _, whole := cutFrame(data); whole {
		return decode[T](path, frame)
	}
	return value, cmp.Or(err, Damaged(path, "is cut short or corrupt"))
}

// Read visits the values appended since the last Read, by any process.
func (l *Log[T]) Read(visit func(T)) error {
	f, err := os.Open(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	l.read, _, err = l.scan(f, l.read, func(frame []byte) error {
		value, err := decode[T](l.path, frame)
		if err == nil {
			visit(value)
		}
		return err
	})
	l.whole = max(l.whole, l.read)
	return err
}

// scan visits the whole frames from an offset on, and returns where they end and the file's size.
func (l *Log[T]) scan(f *os.File, from int64, visit func([]byte) error) (end, size int64, err error) {
	if size, err = f.Seek(0, io.SeekEnd); err != nil || size == from {
		return from, size, err
	} else if size < from {
		return from, size, Damaged(l.path, "has shrunk")
	}
	data := make([]byte, size-from)
	if _, err := f.ReadAt(data, from); err != nil {
		return from, size, err
	}
	if from == 0 {
		if strings.HasPrefix(l.format.header(), string(data[:min(len(data), 80)])) {
			return 0, size, nil
		}
		if data, err = l.format.body(l.path, data); err != nil {
			return 0, size, err
		}
	}
	for {
		frame, rest, ok := cutFrame(data)
		if ok {
			err = visit(frame)
		}
		if !ok || err != nil {
			return size - int64(len(data)), size, err
		}
		data = rest
	}
}

// Append adds a value, which the next Read visits.
func (l *Log[T]) Append(value T) error {
	f, err := os.OpenFile(l.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := flock(f, unix.LOCK_EX); err != nil {
		return err
	}
	end, size, err := l.scan(f, l.whole, func([]byte) error { return nil })
	if err == nil && end < size {
		err = f.Truncate(end)
	}
	if err != nil {
		return err
	}
	var data []byte
	if end == 0 {
		data = []byte(l.format.header())
	}
	if data, err = appendFrame(data, value); err != nil {
		return err
	}
	if _, err := f.WriteAt(data, end); err != nil {
		return errors.Join(err, f.Truncate(end)) // part of a frame would only take up room
	}
	fault.Point("appended")
	l.whole = end + int64(len(data))
	return nil
}

// Skip moves past what has been appended, for a caller that holds those values already and knows
// that no other process has written.
func (l *Log[T]) Skip() { l.read = l.whole }
