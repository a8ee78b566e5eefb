// Package store reads and writes state files. Each begins with a line that names its format and
// version, followed by frames: a length, a CRC-32 and a gob value. Gob keeps names that are not
// UTF-8, and lets a later release add fields.
package store

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// ErrDamaged is wrapped by errors about a state file that cannot be read as its format.
var ErrDamaged = errors.New("damaged state")

// A Format is a kind of state file that holds values of type T.
type Format[T any] struct {
	Name    string
	Version int
}

// Damaged returns the error for a state file that is not as it was written.
func Damaged(path, how string) error {
	return fmt.Errorf("%w: %s %s", ErrDamaged, path, how)
}

// NewID returns a random name for a file.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

func (f Format[T]) header() string { return fmt.Sprintf("wouldbe %s %d\n", f.Name, f.Version) }

// body checks data's header and returns what follows it.
func (f Format[T]) body(path string, data []byte) ([]byte, error) {
	if rest, ok := bytes.CutPrefix(data, []byte(f.header())); ok {
		return rest, nil
	}
	var version int
	if _, err := fmt.Sscanf(string(data[:min(len(data), 80)]), "wouldbe "+f.Name+" %d\n", &version); err == nil && version > f.Version {
		return nil, hint.New(fmt.Sprintf("%s is in %s format %d, and this wouldbe reads up to %d", path, f.Name, version, f.Version),
			"upgrade wouldbe; nothing was changed")
	}
	return nil, Damaged(path, "does not begin as a "+f.Name+" file")
}

func appendFrame[T any](data []byte, value T) ([]byte, error) {
	buf := bytes.NewBuffer(append(data, make([]byte, 12)...))
	if err := gob.NewEncoder(buf).Encode(value); err != nil {
		return nil, err
	}
	frame := buf.Bytes()[len(data):]
	binary.LittleEndian.PutUint64(frame, uint64(len(frame)-12))
	binary.LittleEndian.PutUint32(frame[8:], crc32.ChecksumIEEE(frame[12:]))
	return buf.Bytes(), nil
}

// cutFrame splits off the first frame's value, if it is whole.
func cutFrame(data []byte) (value, rest []byte, ok bool) {
	if len(data) < 12 {
		return nil, data, false
	}
	size := binary.LittleEndian.Uint64(data)
	if size == 0 || size > uint64(len(data)-12) || crc32.ChecksumIEEE(data[12:12+size]) != binary.LittleEndian.Uint32(data[8:]) {
		return nil, data, false
	}
	return data[12 : 12+size], data[12+size:], true
}

func decode[T any](path string, frame []byte) (value T, err error) {
	if err := gob.NewDecoder(bytes.NewReader(frame)).Decode(&value); err != nil {
		return value, Damaged(path, "cannot be decoded: "+err.Error())
	}
	return value, nil
}

// Read returns the value in a file. A missing file gives an error that wraps fs.ErrNotExist.
func (f Format[T]) Read(path string) (value T, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	return f.parse(path, data)
}

func (f Format[T]) parse(path string, data []byte) (value T, err error) {
	if data, err = f.body(path, data); err != nil {
		return value, err
	}
	frame, _, ok := cutFrame(data)
	if !ok {
		return value, Damaged(path, "is cut short or corrupt")
	}
	return decode[T](path, frame)
}

// Write replaces a file atomically. It survives a kill, but perhaps not a power loss.
func (f Format[T]) Write(path string, value T) error {
	_, err := f.write(path, value, false)
	return err
}

// WriteDurably is Write that also survives a power loss.
func (f Format[T]) WriteDurably(path string, value T) error {
	_, err := f.write(path, value, true)
	return err
}

// write returns the bytes that stand for the value, even if it cannot store them.
func (f Format[T]) write(path string, value T, durable bool) (data []byte, err error) {
	if data, err = appendFrame([]byte(f.header()), value); err != nil {
		return nil, err
	}
	return data, f.replace(path, data, durable)
}

func (f Format[T]) replace(path string, data []byte, durable bool) error {
	file, err := os.OpenFile(path+".new-"+NewID(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil && durable {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		fault.Point("writing " + f.Name)
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if durable {
		return Sync(filepath.Dir(path))
	}
	return nil
}

// Sync makes a file, or the names in a directory, durable.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
