package bundle

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Bundle is an open bundle whose index has been read and checked. Its files have no content until Unpack.
type Bundle struct {
	Header
	Items []Item

	body        *bufio.Reader
	baseContent []bool
	total       int64
	// rest is the input, if a second member follows the body there. budget is what the index has left of maxStrings.
	rest   *bufio.Reader
	budget int
}

// Open reads as far as the end of the index, which is enough to refuse a bundle past the limits.
func Open(r *bufio.Reader) (*Bundle, error) {
	line, _ := r.ReadSlice('\n') // a line cut short is no version either
	number, isBundle := strings.CutPrefix(string(line), Magic)
	found, err := strconv.Atoi(strings.TrimSuffix(number, "\n"))
	switch {
	case !isBundle || err != nil || found < 1:
		return nil, damaged(errors.New("its first line names no version"))
	case found > version:
		return nil, hint.New(fmt.Sprintf("the bundle is of version %d, and this wouldbe reads version %d", found, version), "upgrade wouldbe")
	}
	z, err := gzip.NewReader(r)
	if err != nil {
		return nil, damaged(err)
	}
	z.Multistream(false)
	b := &Bundle{body: bufio.NewReaderSize(z, 64<<10)}
	if z.Comment == outdatedFollows {
		b.rest = r
	}
	if err := b.readIndex(); err != nil {
		return nil, damaged(err)
	}
	return b, nil
}

// damaged reports err as damage to the bundle. An error that already has a hint is returned as it is.
func damaged(err error) error {
	if hint.Of(err) != "" {
		return err
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short")
	}
	return hint.With(fmt.Errorf("the bundle is not valid: %w", err), "nothing was imported; export and copy it again")
}

func (b *Bundle) readIndex() error {
	d := &decoder{r: b.body, budget: maxStrings}
	count := d.number(math.MaxUint64)
	if count > maxEntries {
		return tooLarge(text.Count(maxEntries, "path"))
	}
	b.Created = int64(d.number(math.MaxUint64))
	b.UID, b.GID, b.Unsynced = uint32(d.number(math.MaxUint32)), uint32(d.number(math.MaxUint32)), d.number(1) == 1
	b.Session = d.string(maxName)
	if command := d.string(maxCommand); command != "" {
		b.Command = strings.Split(command, "\x00")
	}
	var c checker
	for range count {
		e, baseContent := d.entry()
		if d.err != nil {
			break
		}
		if err := c.check(&e, b.Items, baseContent); err != nil {
			return err
		}
		b.Items, b.baseContent = append(b.Items, e), append(b.baseContent, baseContent)
	}
	b.total, b.budget = c.total, d.budget
	return d.err
}

// A decoder's first error sticks, and from then on it yields zeros.
type decoder struct {
	r      *bufio.Reader
	budget int
	err    error
}

func (d *decoder) number(most uint64) (n uint64) {
	if d.err == nil {
		n, d.err = binary.ReadUvarint(d.r)
	}
	if d.err == nil && n > most {
		d.err = fmt.Errorf("it has %d where the most is %d", n, most)
	}
	if d.err != nil {
		return 0
	}
	return n
}

func (d *decoder) string(most uint64) string {
	size := int(d.number(most))
	if d.budget -= size; d.budget < 0 {
		d.err = tooLarge("512 MiB of names and attributes")
	}
	if d.err != nil {
		return ""
	}
	data := make([]byte, size)
	_, d.err = io.ReadFull(d.r, data)
	return string(data)
}

func (d *decoder) entry() (e Item, baseContent bool) {
	e.Place = Place(d.number(uint64(Root)))
	flags := d.number(flagsEnd - 1)
	e.Unknown, e.Context, e.Link = flags&flagUnknown != 0, flags&flagContext != 0, int(d.number(maxEntries))
	e.Path, e.Digest = tree.Path(d.string(maxPath)), d.string(maxName)
	e.Base.Entry, e.Head.Entry = d.version(), d.version()
	return e, flags&flagBaseContent != 0 && e.Base.Kind == tree.File
}

func (d *decoder) version() (e tree.Entry) {
	if e.Kind = tree.Kind(d.number(uint64(tree.BlockDevice))); !e.Exists() {
		return e
	}
	e.Perm, e.UID, e.GID = uint32(d.number(0o7777)), uint32(d.number(math.MaxUint32)), uint32(d.number(math.MaxUint32))
	e.Mtime = int64(d.number(math.MaxUint64))
	if attrs := tree.Xattrs(d.string(maxXattrs)); attrs != "" {
		e.Xattrs = tree.MakeXattrs(maps.Collect(attrs.All)) // they are compared as bytes
	}
	switch e.Kind {
	case tree.File:
		e.Size = int64(d.number(math.MaxInt64))
	case tree.Symlink:
		e.Target = d.string(maxTarget)
	}
	return e
}
