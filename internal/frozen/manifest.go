package frozen

import (
	"encoding/binary"
	"errors"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A manifest lists what a layer shows, together with the layers below it. Its field names are stored.
type manifest struct {
	Entries entryList
	// Blocked holds the paths at which some layer has a whiteout, or a file under a later directory. Nothing
	// real can show at or below them.
	Blocked map[string]bool
}

var manifestFormat = store.Format[manifest]{Name: "frozen-layer", Version: 1}

// An entryList has an encoding of its own, because gob's would take a seventh of a later start. Each entry
// is a header of fixed size, then its path and its attributes.
type entryList []entry

const (
	stampSize  = 3*8 + 4
	headerSize = 2*stampSize + 2*4 + 1
)

// The kinds of entry, as they are stored.
const (
	storedFile = iota
	storedDir
	storedObject
)

func appendStamp(b []byte, s tree.Stamp) []byte {
	le := binary.LittleEndian
	return le.AppendUint32(le.AppendUint64(le.AppendUint64(le.AppendUint64(b, s.Ino), uint64(s.Time)), uint64(s.Size)), s.Mode)
}

func parseStamp(b []byte) tree.Stamp {
	le := binary.LittleEndian
	return tree.Stamp{Ino: le.Uint64(b), Time: int64(le.Uint64(b[8:])), Size: int64(le.Uint64(b[16:])), Mode: le.Uint32(b[24:])}
}

// GobEncode implements gob.GobEncoder.
func (l entryList) GobEncode() ([]byte, error) {
	size := 0
	for i := range l {
		size += headerSize + len(l[i].Path) + len(l[i].Attrs)
	}
	le, b := binary.LittleEndian, make([]byte, 0, size)
	for i := range l {
		e, kind := &l[i], byte(storedFile)
		if e.IsDir {
			kind = storedDir
		} else if e.IsObject {
			kind = storedObject
		}
		b = appendStamp(appendStamp(b, e.Real), e.Copy)
		b = append(le.AppendUint32(le.AppendUint32(b, uint32(len(e.Path))), uint32(len(e.Attrs))), kind)
		b = append(append(b, e.Path...), e.Attrs...)
	}
	return b, nil
}

// GobDecode implements gob.GobDecoder.
func (l *entryList) GobDecode(b []byte) error {
	le, text := binary.LittleEndian, string(b)
	*l = make(entryList, 0, len(b)/headerSize)
	for len(b) >= headerSize {
		pathEnd := headerSize + int(le.Uint32(b[2*stampSize:]))
		end := pathEnd + int(le.Uint32(b[2*stampSize+4:]))
		if end > len(b) {
			break
		}
		kind := b[headerSize-1]
		*l = append(*l, entry{
			Path: text[headerSize:pathEnd], Attrs: text[pathEnd:end], IsDir: kind == storedDir, IsObject: kind == storedObject,
			Real: parseStamp(b), Copy: parseStamp(b[stampSize:]),
		})
		b, text = b[end:], text[end:]
	}
	if len(b) > 0 {
		return errors.New("an entry is cut short")
	}
	return nil
}
