package bundle

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// maxPooled is the largest content that shares a file with others.
	maxPooled = 1 << 20
	holeSize  = 64 << 10
)

// Unpack reads the rest of the bundle into dir, checks that it is whole, and gives the entries their
// contents. No name in the bundle is used as the name of a file.
func (b *Bundle) Unpack(ctx context.Context, dir string, progress func(done, total int64)) error {
	pool, err := os.CreateTemp(dir, "")
	if err != nil {
		return err
	}
	u := &unpacker{
		body: b.body, dir: dir, pool: bufio.NewWriterSize(pool, 256<<10), poolName: pool.Name(),
		meter: meter{ctx: ctx, total: b.total, progress: progress}, buf: make([]byte, holeSize),
	}
	return errors.Join(u.all(b), pool.Close())
}

type unpacker struct {
	body          io.Reader
	dir, poolName string
	pool          *bufio.Writer
	pooled        int64
	meter         meter
	buf           []byte
}

func (u *unpacker) all(b *Bundle) (err error) {
	for i := range b.Items {
		e := &b.Items[i]
		if b.baseContent[i] {
			err = u.fill(&e.Base)
		}
		if e.Link != 0 {
			e.Head = b.Items[e.Link-1].Head
		} else if err == nil {
			err = u.fill(&e.Head)
		}
		if err != nil {
			return err
		}
	}
	if err = checkEnd(b.body); err == nil && b.rest != nil {
		b.Outdated, err = readOutdated(b.rest, b.budget)
	}
	if err != nil {
		return damaged(err)
	}
	return u.pool.Flush()
}

// checkEnd makes sure that a gzip member has ended. Its checksum is read only then.
func checkEnd(member *bufio.Reader) error {
	if _, err := member.ReadByte(); err == nil {
		return errors.New("it goes on past its last file")
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (u *unpacker) fill(n *tree.Node) error {
	if n.Size == 0 {
		return nil
	}
	if n.Size <= maxPooled {
		n.Content = pooled{u.poolName, u.pooled, n.Size}
		u.pooled += n.Size
		return u.copy(u.pool, n.Size)
	}
	f, err := os.CreateTemp(u.dir, "")
	if err != nil {
		return err
	}
	n.Content = wholeFile(f.Name())
	err = u.copy(&sparse{f: f, zeros: make([]byte, holeSize)}, n.Size)
	if err == nil {
		err = f.Truncate(n.Size) // a hole at the end has not made the file longer
	}
	return errors.Join(err, f.Close())
}

func (u *unpacker) copy(w io.Writer, size int64) error {
	for u.meter.w = w; size > 0; size -= holeSize {
		part := u.buf[:min(size, holeSize)]
		if _, err := io.ReadFull(u.body, part); err != nil {
			return damaged(err)
		}
		if _, err := u.meter.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// sparse leaves a hole for each write that is all zeros.
type sparse struct {
	f     *os.File
	at    int64
	zeros []byte
}

func (s *sparse) Write(data []byte) (n int, err error) {
	if !bytes.Equal(data, s.zeros[:len(data)]) {
		_, err = s.f.WriteAt(data, s.at)
	}
	s.at += int64(len(data))
	return len(data), err
}

// wholeFile is content that has a file to itself, and so can be reflinked.
type wholeFile string

func (a wholeFile) Open() (tree.Stream, error) { return os.Open(string(a)) }

// pooled is content that is one stretch of a file which many small contents share.
type pooled struct {
	file     string
	at, size int64
}

func (p pooled) Open() (tree.Stream, error) {
	f, err := os.Open(p.file)
	if err != nil {
		return nil, err
	}
	return struct {
		io.ReaderAt
		io.Closer
	}{io.NewSectionReader(f, p.at, p.size), f}, nil
}
