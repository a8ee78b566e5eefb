package oplog

import (
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// returnMovedDirs gives the head back the directories that the commit renamed out of it. One that is still as it
// landed is renamed back. Any other is copied, so that the log keeps what the user has done in it.
func (u *Undoer) returnMovedDirs(d *plan.Decision) error {
	b, lost := u.builder, 0
	b.job.MoveTo = map[tree.Path]tree.Path{}
	for files := u.record.Files; len(files) > 0; {
		top, end := files[0], 1
		for top.Donated && end < len(files) && files[end].Path.Below(top.Path) {
			end++
		}
		moved := files[:end]
		if files = files[end:]; !top.Donated {
			continue
		}
		if place := u.placeInHead(moved, d); place != "" {
			b.job.MoveTo[top.Path] = place
			continue
		}
		missing, err := u.copyBack(moved, d)
		if lost += missing; err != nil {
			return err
		}
	}
	if lost > 0 {
		u.Notes = append(u.Notes, text.Count(lost, "file")+" that you have deleted or kept are not pending again")
	}
	return nil
}

// placeInHead returns where on disk a directory goes to be the session's again, or "" if it cannot be renamed there.
// moved has the directory and all that was in it.
func (u *Undoer) placeInHead(moved []fileRecord, d *plan.Decision) tree.Path {
	h, top := u.Session, moved[0].Path
	area, changes := h.AreaOf(top), d.Survey.Files.Under(top)
	if h.Running || area == nil || len(changes) != len(moved) || !isAsLanded(changes, d) {
		return ""
	}
	// A process that went along could write to the head unnoticed.
	if slices.ContainsFunc(d.Survey.Files.Occupied, func(o change.OccupiedDir) bool { return o.Dir.Path.In(top) }) {
		return ""
	}
	// The commit left the bases as they were, but the session may have been used since.
	if slices.ContainsFunc(moved, func(f fileRecord) bool { return !h.Bases.IsAddition(f.Path) }) {
		return ""
	}
	place, err := area.Yield(top, nil)
	if err != nil || place == "" {
		return ""
	}
	taken, err := tree.Live().Stat(place)
	have, haveErr := tree.VolumeOf(top.Dir())
	want, wantErr := tree.VolumeOf(place.Dir())
	isFree, sameVolume := err == nil && !taken.Exists(), haveErr == nil && wantErr == nil && have == want
	if !isFree || !sameVolume {
		return ""
	}
	return place
}

// isAsLanded reports whether the undo removes every one of some paths, and the user has touched none. A file with a
// link elsewhere counts as touched, since a later run could write to the real files through it.
func isAsLanded(changes []*change.Change, d *plan.Decision) bool {
	linksOutside := map[uint64]int{}
	for _, c := range changes {
		isRemoved := c.Conflict == "" && c.Move == nil && d.Land[c] != nil
		if !isRemoved || !c.Live.IsDir() && !c.Base.Unmodified(c.Live.Entry) {
			return false
		}
		if !c.Live.IsDir() && c.Live.Links > 1 {
			if linksOutside[c.Live.Ino]++; linksOutside[c.Live.Ino] == int(c.Live.Links) {
				delete(linksOutside, c.Live.Ino)
			}
		}
	}
	return len(linksOutside) == 0
}

// copyBack plans to copy real files into the head, and counts those that it cannot have.
func (u *Undoer) copyBack(moved []fileRecord, d *plan.Decision) (lost int, err error) {
	for _, f := range moved {
		a := head.Amendment{Action: head.SetVersion, Record: base.Record{Path: f.Path}, Head: blob.Version{Entry: f.After.Entry}}
		if f.After.Entry.Size > 0 {
			c := d.Survey.Files.Find(f.Path)
			if c == nil || d.Land[c] == nil || c.Live.Kind != tree.File {
				lost++
				continue
			}
			if a.Head, err = u.Session.Blobs.Keep(*c.Live); err != nil {
				return lost, err
			}
		}
		u.builder.Amendments = append(u.builder.Amendments, a)
	}
	return lost, nil
}

// isMovedBack reports whether p leaves the real files by the rename of a directory into the head.
func (b *entryBuilder) isMovedBack(p tree.Path) bool {
	for ; len(b.job.MoveTo) > 0 && p != "/"; p = p.Dir() {
		if b.job.MoveTo[p] != "" {
			return true
		}
	}
	return false
}

// returnedVersion is for undoing an undo. It finds a file that went back into the head, which has its only copy.
func returnedVersion(h *head.Head, view tree.Reader, f fileRecord) (tree.Node, error) {
	n, err := view.Stat(f.Path)
	if err != nil || f.Before.Unmodified(n.Entry) {
		return n, err
	}
	why := fmt.Sprintf("%s went back to the session %s, and has changed there since; nothing was changed", text.Quote(h.Workspace.DisplayPath(f.Path)), h.Name)
	return n, hint.New(why, "land the session's version with `wouldbe commit -s "+h.Name+"`")
}
