package secret

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
)

// A Print lets a value be recognised without being kept. Its field names are stored.
type Print struct {
	// Label says what the value is, for people.
	Label  string
	Length int
	// Anchor is a short hash of the value's last bytes, which rules out nearly every position at little cost.
	Anchor uint32
	Salt   [16]byte
	Sum    [sha256.Size]byte
}

const anchorBits = 20

func anchorOf(last []byte) uint32 {
	return uint32(binary.LittleEndian.Uint64(last) * 0x9e3779b97f4a7c15 >> (64 - anchorBits))
}

func saltedSum(salt [16]byte, value []byte) [sha256.Size]byte {
	return sha256.Sum256(append(salt[:], value...))
}

// NewPrint returns the print of a value, which must have MinLength bytes. A print that is stored needs a random salt.
func NewPrint(label, value string, salt [16]byte) Print {
	return Print{label, len(value), anchorOf([]byte(value[len(value)-MinLength:])), salt, saltedSum(salt, []byte(value))}
}

// A Finder looks for many values at once, in a time that depends only on the length of the text. It is safe for
// concurrent use.
type Finder struct {
	prints   []Print
	anchors  [1 << anchorBits / 64]uint64
	byAnchor map[uint32][]int
	longest  int
}

// NewFinder returns a Finder of the values that have the given prints.
func NewFinder(prints []Print) *Finder {
	f := &Finder{prints: prints, byAnchor: map[uint32][]int{}}
	for i, p := range prints {
		f.anchors[p.Anchor/64] |= 1 << (p.Anchor % 64)
		f.byAnchor[p.Anchor], f.longest = append(f.byAnchor[p.Anchor], i), max(f.longest, p.Length)
	}
	return f
}

// Each calls found for each place where data has one of the values, with the index of its print.
func (f *Finder) Each(data []byte, found func(index, start int)) {
	for end := MinLength; end <= len(data); end++ {
		anchor := anchorOf(data[end-MinLength : end])
		if f.anchors[anchor/64]&(1<<(anchor%64)) == 0 {
			continue
		}
		for _, i := range f.byAnchor[anchor] {
			if p := &f.prints[i]; end >= p.Length && saltedSum(p.Salt, data[end-p.Length:end]) == p.Sum {
				found(i, end-p.Length)
			}
		}
	}
}

// Count returns how often each value is in the first size bytes of r, by the index of its print.
func (f *Finder) Count(r io.ReaderAt, size int64) (map[int]int, error) {
	const step = 1 << 20
	counts, buf := map[int]int{}, make([]byte, min(size, step+int64(f.longest)))
	for offset := int64(0); offset < size; offset += step {
		n, err := r.ReadAt(buf[:min(int64(len(buf)), size-offset)], offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return counts, err
		}
		f.Each(buf[:n], func(index, start int) {
			if start < step { // The next round counts the rest.
				counts[index]++
			}
		})
	}
	return counts, nil
}
