package base

import (
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxKept is the largest base whose content is copied. A larger one is kept by reflink or else known
// by its digest, and conflicts if both sides change it.
const maxKept = 16 << 20

// keep stores now, the real version of a touched path. whole is false if the real file changed while
// it was being read.
func (c *capture) keep(live *tree.Cursor, t *snapshot.Touch, now tree.Node) (v blob.Version, whole bool, err error) {
	v.Entry = now.Entry
	switch {
	case now.Kind != tree.File || c.run.Scratch(t.Path):
		return v, true, nil
	case t.Head.Kind == tree.File:
		v, err = c.spent.keep(c.blobs, now)
	default:
		v, err = c.spent.keepDeleted(c.blobs, now, c.run.ProjectFile != nil && c.run.ProjectFile(t.Path))
	}
	if err != nil {
		return v, false, err
	}
	stampOnly := v.Ref.File == "" && v.Digest == ""
	if stampOnly && t.Head.Kind != tree.File {
		return v, true, nil
	}
	dir, name, err := live.Parent(t.Path)
	if err != nil {
		return v, false, err
	}
	after, err := dir.Lstat(name)
	if !now.Unmodified(after) {
		return blob.Version{Entry: now.Entry}, false, err
	}
	return v, true, err
}

// noteUnchanged sets Record.Same for each copy-up that changed nothing and whose base was too large to
// keep. The comparison is possible only while the real file is still the base, so it is made now.
// Merely opening a database is enough to copy it up.
func (c *capture) noteUnchanged(touches []snapshot.Touch) error {
	var notes []Record
	for _, t := range touches {
		r := c.find(t.Path)
		if t.Head.Kind != tree.File || len(r.Versions) != 1 || r.Same == t.Head.Stamp() {
			continue
		}
		v := r.Versions[0]
		contentKept := v.Ref.File != ""
		sameSize := v.Entry.Size == t.Head.Size && v.Entry.Size != 0
		if contentKept || !sameSize || c.run.Scratch(t.Path) {
			continue
		}
		// Only the first write through a memory mapping updates the file's times. So while the command
		// runs, a stamp can be trusted only for a file that the command has never written.
		if !c.run.Stopped && v.Entry.Mtime != t.Head.Mtime {
			continue
		}
		now, err := tree.Live().Stat(t.Path)
		if err != nil || !v.Entry.Unmodified(now.Entry) {
			continue
		}
		same, _ := tree.SameContent(now, t.Head) // a failed read only means no note
		if after, err := tree.Live().Stat(t.Path); same && err == nil && now.Unmodified(after.Entry) {
			notes = append(notes, *r)
			notes[len(notes)-1].Same = t.Head.Stamp()
		}
	}
	return c.Set(notes)
}

// Keep stores a version that a merge may need. One over 16 MiB is kept by reflink, or else by its
// digest. One over 2 GiB may be known only by its stamp, as is one that cannot be read.
func Keep(blobs *blob.Store, n tree.Node) (blob.Version, error) { return new(Allowance).keep(blobs, n) }
