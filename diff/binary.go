package diff

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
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
