package tree

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"
)

// digestBlock is the unit in which a digest passes over zeros. Digests are stored, so it is fixed.
const digestBlock = 128 << 10

var zeroBlock [digestBlock]byte

// Sum returns a digest of a file's bytes, for Node.Digest. It does not read holes, and is the same
// whether zeros are stored or not. It covers the content alone: compare sizes too.
func (n Node) Sum() (string, error) {
	if n.onlyDigest() {
		return n.Digest, nil
	}
	s, err := n.Open()
	if err != nil {
		return "", err
	}
	defer s.Close()
	buf := buffers.Get().(*[digestBlock]byte)
	defer buffers.Put(buf)
	file, _ := s.(*os.File)
	data := dataMap{f: file, size: n.Size}
	hash := sha256.New()
	for at := int64(0); at < n.Size; at += digestBlock {
		if file != nil && n.Size > digestBlock {
			start, _ := data.next(at, n.Size)
			at = start - start%digestBlock
		}
		block := buf[:min(n.Size-at, digestBlock)]
		if got, err := s.ReadAt(block, at); got < len(block) {
			if errors.Is(err, io.EOF) {
				err = ErrChanged
			}
			return "", err
		}
		if !bytes.Equal(block, zeroBlock[:len(block)]) {
			hash.Write(binary.LittleEndian.AppendUint64(nil, uint64(at)))
			hash.Write(block)
		}
	}
	return string(hash.Sum(nil)), nil
}

func (n Node) onlyDigest() bool { return n.Content == nil && n.Digest != "" }

func sameDigest(a, b Node) (bool, error) {
	sumA, err := a.Sum()
	if err != nil {
		return false, err
	}
	sumB, err := b.Sum()
	return sumA == sumB, err
}
