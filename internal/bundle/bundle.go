// Package bundle reads and writes the file that carries a session to another machine. A bundle is
// untrusted, and has no inode numbers or change times in it: they mean nothing elsewhere.
// docs/export.md gives the format.
package bundle

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Magic starts a bundle. The version and a newline follow it.
const Magic = "wouldbe bundle "

const version = 1

// The limits of a bundle.
const (
	maxEntries = 1_000_000
	maxContent = 64 << 30
	// maxStrings bounds all the paths, link targets and attributes together, which are held in memory.
	maxStrings = 512 << 20
	maxPath    = 16 << 10
	maxName    = 255
	maxTarget  = 4095
	maxXattrs  = 1 << 20
	maxCommand = 2 << 20
)

// A Header describes the session that a bundle came from.
type Header struct {
	Session string
	Command []string
	// Created is in nanoseconds since the epoch. It tells the mtimes that a command set itself.
	Created int64
	// UID and GID are the exporter's.
	UID, GID uint32
	// Unsynced means that the session's files may not have survived a restart whole.
	Unsynced bool
	// Outdated names the sources that must be newer than the bundle's products, which may have been built from
	// other versions of them. The paths start from the workspace, which they spell "/". A reader has them only
	// after Unpack.
	Outdated []tree.Path
}

// A Place is what a path starts from. Its values are stored.
type Place uint8

// The places.
const (
	Workspace Place = iota
	Home
	Root
)

// An Item is one path's base and head.
type Item struct {
	Place Place
	// Path starts from Place, which it spells "/". Every directory above the path has an entry, except
	// that "/" need not.
	Path tree.Path
	// A Base may be a file without content. Digest then identifies the content, unless the content
	// was lost.
	Base, Head tree.Node
	Digest     string
	// Unknown means that nobody knows what the base was.
	Unknown bool
	// Context marks a path that has not changed, and is there to give others their meaning. It has
	// only a Head.
	Context bool
	// Link, unless 0, is the position, counted from 1, of an earlier entry whose head is the same inode.
	Link int
}

// The bits of an entry's flags.
const (
	flagUnknown = 1 << iota
	flagContext
	flagBaseContent
	flagsEnd
)

// Digest returns what identifies a file's content in an Item.
func Digest(n tree.Node) (string, error) {
	h := sha256.New()
	err := copyContent(h, n, nil)
	return string(h.Sum(nil)), err
}

func copyContent(w io.Writer, n tree.Node, buf []byte) error {
	content, err := n.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	copied, err := io.CopyBuffer(w, io.NewSectionReader(content, 0, n.Size), buf)
	if err == nil && copied < n.Size {
		return tree.ErrChanged
	}
	return err
}

func tooLarge(what string) error {
	return hint.New("the bundle is over the limit of "+what, "export it in parts, by naming paths or with --exclude")
}

// A checker holds entries to the rules of the format, one by one. Writer and reader share it, so
// that what can be exported can be imported.
type checker struct {
	// above holds the entries from the top of the place down to the last one.
	above []level
	place Place
	last  tree.Path
	total int64
}

type level struct {
	path  tree.Path
	isDir bool
}

func (c *checker) check(e *Item, earlier []Item, baseContent bool) error {
	if err := c.checkPath(e); err != nil {
		return fmt.Errorf("%s: %w", text.Quote(string(e.Path[:min(len(e.Path), 200)])), err)
	}
	if err := checkVersions(e, earlier); err != nil {
		return fmt.Errorf("%s: %w", text.Quote(string(e.Path)), err)
	}
	if baseContent {
		c.total += min(e.Base.Size, maxContent+1)
	}
	if e.Link == 0 {
		c.total += min(e.Head.Size, maxContent+1)
	}
	if c.total > maxContent {
		return tooLarge("64 GiB of content")
	}
	return nil
}

func (c *checker) checkPath(e *Item) error {
	placeOutOfOrder := e.Place > Root || e.Place < c.place
	pathOutOfOrder := e.Place == c.place && c.last != "" && e.Path.Compare(c.last) <= 0
	if placeOutOfOrder || pathOutOfOrder {
		return errors.New("it is out of order")
	} else if err := checkSpelling(e.Path); err != nil {
		return err
	}
	if e.Place != c.place {
		c.above = nil
	}
	c.place, c.last = e.Place, e.Path
	if e.Path == "/" {
		if !e.Head.IsDir() {
			return errors.New("the top of a place must be a directory")
		}
		return nil
	}
	for len(c.above) > 0 && !e.Path.Below(c.above[len(c.above)-1].path) {
		c.above = c.above[:len(c.above)-1]
	}
	parent := level{"/", true}
	if len(c.above) > 0 {
		parent = c.above[len(c.above)-1]
	}
	if parent.path != e.Path.Dir() || e.Head.Exists() && !parent.isDir {
		return errors.New("it has no directory to be in")
	}
	c.above = append(c.above, level{e.Path, e.Head.IsDir()})
	return nil
}

// checkSpelling refuses a path that is too long, or that could lead out of its place.
func checkSpelling(p tree.Path) error {
	switch {
	case len(p) > maxPath:
		return errors.New("the path is over the limit of 16 KiB")
	case !strings.HasPrefix(string(p), "/") || strings.Contains(string(p), "\x00"):
		return errors.New("it is not a path")
	case p == "/":
		return nil
	}
	for name := range strings.SplitSeq(string(p[1:]), "/") {
		notAName := name == "" || name == "." || name == ".."
		if notAName || len(name) > maxName {
			return errors.New("it is not a plain path")
		}
	}
	return nil
}

// linksToFile reports whether e, a hard link, is a file that names an earlier file with content of
// its own.
func linksToFile(e *Item, earlier []Item) bool {
	if e.Link > len(earlier) || e.Head.Kind != tree.File {
		return false
	}
	target := &earlier[e.Link-1]
	return target.Head.Kind == tree.File && target.Link == 0
}

func checkVersions(e *Item, earlier []Item) error {
	switch {
	case e.Head.Kind > tree.Fifo:
		return errors.New("a bundle cannot make a device or a socket")
	case e.Digest != "" && len(e.Digest) != sha256.Size:
		return errors.New("its digest is malformed")
	case e.Link != 0 && !linksToFile(e, earlier):
		return errors.New("it is a hard link to no file")
	}
	for _, n := range []*tree.Node{&e.Base, &e.Head} {
		badTarget := n.Kind == tree.Symlink && (n.Target == "" || strings.Contains(n.Target, "\x00"))
		if n.Perm > 0o7777 || n.Size < 0 || badTarget {
			return errors.New("its mode, size or target is malformed")
		}
		// Any other name could speak to overlayfs or to a security module.
		for name := range n.Xattrs.All {
			if !strings.HasPrefix(name, "user.") && !strings.HasPrefix(name, "system.posix_acl_") && name != "security.capability" {
				return fmt.Errorf("a bundle cannot set the attribute %s", text.Quote(name[:min(len(name), maxName)]))
			}
		}
	}
	return nil
}
