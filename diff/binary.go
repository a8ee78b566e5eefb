package diff

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	binaryHeader = "GIT binary patch"
	// git's base 85 has its own digits, so encoding/ascii85 does not serve.
	digits85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	// Each line starts with a letter that gives its number of bytes, from 1.
	lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

func (p *patchWriter) literal(data []byte) {
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_, err := z.Write(data)
	if err = errors.Join(err, z.Close()); err != nil {
		p.err = err
		return
	}
	p.buf = fmt.Appendf(p.buf, "literal %d\n", len(data))
	for line := range slices.Chunk(packed.Bytes(), len(lengths)) {
		p.buf = append(p.buf, lengths[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var word [4]byte
			var encoded [5]byte
			copy(word[:], group)
			for i, v := 4, binary.BigEndian.Uint32(word[:]); i >= 0; i, v = i-1, v/85 {
				encoded[i] = digits85[v%85]
			}
			p.buf = append(p.buf, encoded[:]...)
		}
		p.endLine()
	}
	p.endLine()
}

// A binaryPatch is the new content or, as a delta, instructions that build it from the old.
type binaryPatch struct {
	data  []byte
	delta bool
}

func damagedBinary() error { return errors.New("the binary data is damaged") }

// binaryFile reads the forward half of a binary patch. The reverse half is skipped.
func (p *parser) binaryFile(f *FilePatch) error {
	f.binary = &binaryPatch{delta: p.at("delta ")}
	field, ok := p.field("literal ")
	if !ok {
		field, _ = p.field("delta ")
	}
	size, err := strconv.ParseUint(field, 10, 63)
	if err != nil {
		return damagedBinary()
	}
	if err := p.reserve(size); err != nil {
		return err
	}
	var packed []byte
	for {
		line := bytes.TrimSuffix(p.line(), []byte{'\r'})
		if len(line) == 0 {
			break
		}
		if packed, ok = decodeLine(packed, line); !ok {
			return damagedBinary()
		}
	}
	for reverse := p.at("literal ") || p.at("delta "); reverse; {
		reverse = len(bytes.TrimSpace(p.line())) > 0
	}
	z, err := zlib.NewReader(bytes.NewReader(packed))
	if err == nil {
		f.binary.data, err = io.ReadAll(io.LimitReader(z, int64(size)+1))
	}
	if err != nil || uint64(len(f.binary.data)) != size {
		return damagedBinary()
	}
	if !f.binary.delta {
		return nil
	}
	_, built, _, ok := deltaSizes(f.binary.data)
	if !ok {
		return damagedBinary()
	}
	return p.reserve(built)
}

func (p *parser) reserve(size uint64) error {
	if size > uint64(p.unpackable) {
		return errors.New("the binary files unpack to more than 1 GiB")
	}
	p.unpackable -= int(size)
	return nil
}

func decodeLine(out, line []byte) ([]byte, bool) {
	n := strings.IndexByte(lengths, line[0]) + 1
	if n == 0 || len(line)-1 != (n+3)/4*5 {
		return nil, false
	}
	end := len(out) + n
	for group := range slices.Chunk(line[1:], 5) {
		var v uint32
		for _, c := range group {
			digit := strings.IndexByte(digits85, c)
			if digit < 0 {
				return nil, false
			}
			v = v*85 + uint32(digit)
		}
		out = binary.BigEndian.AppendUint32(out, v)
	}
	return out[:end], true
}

func deltaSizes(delta []byte) (old, new uint64, ops []byte, ok bool) {
	old, n := binary.Uvarint(delta)
	if n <= 0 {
		return 0, 0, nil, false
	}
	new, m := binary.Uvarint(delta[n:])
	return old, new, delta[n+max(m, 0):], m > 0
}

func (b *binaryPatch) apply(old []byte) ([]byte, error) {
	if !b.delta {
		return slices.Clone(b.data), nil
	}
	oldSize, size, ops, _ := deltaSizes(b.data)
	var out []byte
	for len(ops) > 0 && uint64(len(out)) <= size {
		op := int(ops[0])
		ops = ops[1:]
		if op < 0x80 { // insert op bytes
			if op == 0 || op > len(ops) {
				return nil, damagedBinary()
			}
			out, ops = append(out, ops[:op]...), ops[op:]
			continue
		}
		// Copy from old. The low seven bits say which bytes of the offset and length follow.
		var args uint64
		for i := range 7 {
			if op&(1<<i) != 0 && len(ops) > 0 {
				args, ops = args|uint64(ops[0])<<(8*i), ops[1:]
			}
		}
		from, n := args&0xffffffff, cmp.Or(args>>32, 0x10000)
		if from+n > uint64(len(old)) {
			return nil, damagedBinary()
		}
		out = append(out, old[from:from+n]...)
	}
	if oldSize != uint64(len(old)) || size != uint64(len(out)) {
		return nil, damagedBinary()
	}
	return out, nil
}
