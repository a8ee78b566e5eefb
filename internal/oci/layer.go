// Package oci writes changes as a layer of an OCI image: a tar archive with whiteouts.
package oci

import (
	"archive/tar"
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const whiteout = ".wh."

// A File is what a layer puts at a path of the image. An absent Node deletes the path.
type File struct {
	Path tree.Path
	tree.Node
}

// Write writes a layer. The files are in the order of tree.Path.Compare.
func Write(ctx context.Context, w io.Writer, files []File, progress func(done, total int64)) error {
	for _, f := range files {
		if strings.HasPrefix(f.Path.Base(), whiteout) {
			return hint.New(fmt.Sprintf("%s cannot be in a layer, where its name means a deletion", text.Quote(string(f.Path))), "leave it out with --exclude")
		}
	}
	out := bufio.NewWriterSize(w, 128<<10)
	l := layer{tar.NewWriter(out), map[inode]string{}, make([]byte, 128<<10)}
	files = entries(files)
	for i, f := range files {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := l.add(f); err != nil {
			return fmt.Errorf("%s: %w", text.Quote(string(f.Path)), err)
		}
		progress(int64(i+1), int64(len(files)))
	}
	if err := l.tar.Close(); err != nil {
		return err
	}
	return out.Flush()
}

// entries returns what the archive lists, with each directory's whiteouts before the rest of it, as
// the specification advises.
func entries(files []File) (listed []File) {
	var covered tree.Path
	for _, f := range files {
		// Whatever takes a directory's place hides all that was in it.
		if covered != "" && f.Path.Below(covered) || f.Path == "/" {
			continue
		} else if !f.IsDir() {
			covered = f.Path
		}
		listed = append(listed, f)
	}
	place := func(f File) tree.Path {
		if !f.Exists() {
			return f.Path.Dir()
		}
		return f.Path
	}
	slices.SortStableFunc(listed, func(a, b File) int { return place(a).Compare(place(b)) })
	return listed
}

type inode struct{ dev, ino uint64 }

type layer struct {
	tar   *tar.Writer
	links map[inode]string
	buf   []byte
}

func (l layer) add(f File) error {
	h := l.header(f)
	if err := l.tar.WriteHeader(h); err != nil || h.Size == 0 {
		return err
	}
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.CopyBuffer(l.tar, io.NewSectionReader(content, 0, h.Size), l.buf)
	return err
}

func (l layer) header(f File) *tar.Header {
	if !f.Exists() || f.Kind == tree.Socket {
		return &tar.Header{Typeflag: tar.TypeReg, Name: string(f.Path.Dir().Join(whiteout + f.Path.Base())[1:]), ModTime: time.Unix(0, 0)}
	}
	h := &tar.Header{
		Name: string(f.Path[1:]), Mode: int64(f.Perm), Uid: int(f.UID), Gid: int(f.GID),
		ModTime: time.Unix(0, f.Mtime).Truncate(time.Second), PAXRecords: map[string]string{},
	}
	if f.Mtime == 0 {
		h.ModTime = time.Now() // merged content has no time of its own
	}
	for name, value := range f.Xattrs.All {
		h.PAXRecords["SCHILY.xattr."+name] = value
	}
	id := inode{f.Dev, f.Ino}
	switch {
	case f.IsDir():
		h.Typeflag, h.Name = tar.TypeDir, h.Name+"/"
	case f.Kind == tree.Symlink:
		h.Typeflag, h.Linkname = tar.TypeSymlink, f.Target
	case f.Kind == tree.Fifo:
		h.Typeflag = tar.TypeFifo
	case f.Kind == tree.CharDevice:
		h.Typeflag, h.Devmajor, h.Devminor = tar.TypeChar, int64(unix.Major(f.Rdev)), int64(unix.Minor(f.Rdev))
	case f.Kind == tree.BlockDevice:
		h.Typeflag, h.Devmajor, h.Devminor = tar.TypeBlock, int64(unix.Major(f.Rdev)), int64(unix.Minor(f.Rdev))
	case l.links[id] != "":
		h.Typeflag, h.Linkname = tar.TypeLink, l.links[id]
	default:
		if h.Typeflag, h.Size = tar.TypeReg, f.Size; f.Links > 1 && f.Ino != 0 {
			l.links[id] = h.Name
		}
	}
	return h
}
