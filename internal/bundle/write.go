package bundle

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Write writes a bundle. The entries are in order of place, and then of tree.Path.Compare.
func Write(ctx context.Context, w io.Writer, h Header, entries []Item, progress func(done, total int64)) error {
	if len(entries) > maxEntries {
		return tooLarge(text.Count(maxEntries, "path"))
	}
	var c checker
	index := appendHeader(nil, h, len(entries))
	for i := range entries {
		e := &entries[i]
		if err := c.check(e, entries[:i], e.Base.Content != nil); err != nil {
			return hint.With(err, cmp.Or(hint.Of(err), "leave it out with --exclude"))
		}
		if index = appendEntry(index, e); len(index) > maxStrings {
			return tooLarge("512 MiB of names and attributes")
		}
	}
	outdated, err := encodeOutdated(h.Outdated, maxStrings-len(index))
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 128<<10)
	fmt.Fprintf(out, "%s%d\n", Magic, version)
	z, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if len(h.Outdated) > 0 {
		z.Comment = outdatedFollows
	}
	if _, err := z.Write(index); err != nil {
		return err
	}
	body, buf := &meter{ctx: ctx, w: z, total: c.total, progress: progress}, make([]byte, 128<<10)
	for _, e := range entries {
		if e.Base.Content != nil {
			err = copyContent(body, e.Base, buf)
		}
		if err == nil && e.Head.Kind == tree.File && e.Link == 0 {
			err = copyContent(body, e.Head, buf)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", text.Quote(string(e.Path[1:])), err)
		}
	}
	if err := z.Close(); err != nil {
		return err
	}
	if len(h.Outdated) > 0 {
		if err := writeMember(out, outdated); err != nil {
			return err
		}
	}
	return out.Flush()
}

// A meter reports the bytes that pass through it, and stops them once ctx has ended.
type meter struct {
	ctx         context.Context
	w           io.Writer
	done, total int64
	progress    func(done, total int64)
}

func (m *meter) Write(data []byte) (int, error) {
	if err := context.Cause(m.ctx); err != nil {
		return 0, err
	}
	m.done += int64(len(data))
	m.progress(m.done, m.total)
	return m.w.Write(data)
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func bit(set bool, value uint64) uint64 {
	if set {
		return value
	}
	return 0
}

func appendHeader(b []byte, h Header, entries int) []byte {
	command := strings.Join(h.Command, "\x00")
	b = appendNumbers(b, uint64(entries), uint64(h.Created), uint64(h.UID), uint64(h.GID), bit(h.Unsynced, 1))
	return appendString(appendString(b, h.Session), command[:min(len(command), maxCommand)])
}

func appendEntry(b []byte, e *Item) []byte {
	flags := bit(e.Unknown, flagUnknown) | bit(e.Context, flagContext) | bit(e.Base.Content != nil, flagBaseContent)
	b = appendNumbers(b, uint64(e.Place), flags, uint64(e.Link))
	b = appendString(appendString(b, string(e.Path)), e.Digest)
	return appendVersion(appendVersion(b, e.Base.Entry), e.Head.Entry)
}

func appendVersion(b []byte, e tree.Entry) []byte {
	if b = appendNumbers(b, uint64(e.Kind)); !e.Exists() {
		return b
	}
	b = appendString(appendNumbers(b, uint64(e.Perm), uint64(e.UID), uint64(e.GID), uint64(e.Mtime)), string(e.Xattrs))
	switch e.Kind {
	case tree.File:
		return appendNumbers(b, uint64(e.Size))
	case tree.Symlink:
		return appendString(b, e.Target)
	}
	return b
}
