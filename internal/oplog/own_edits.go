package oplog

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// OwnEdits tells what a session's commits and undos have done to the real files. For a fork, that includes
// those of its ancestors before the fork. It reads the log when it is first asked. Close it.
type OwnEdits struct {
	session *head.Head
	edits   map[tree.Path][]plan.OwnEdit
	// stores hold what the entries wrote, by the ID of their session.
	stores map[string]*blob.Store
}

// NewOwnEdits returns the edits of a session.
func NewOwnEdits(h *head.Head) *OwnEdits { return &OwnEdits{session: h} }

// Of returns the edits of a path, oldest first. The edits of an entry that cannot be read are left out, and
// then pass for the user's.
func (o *OwnEdits) Of(p tree.Path) []plan.OwnEdit {
	if o.edits == nil {
		o.read()
	}
	return o.edits[p]
}

// Close releases descriptors.
func (o *OwnEdits) Close() {
	for _, store := range o.stores {
		store.Close()
	}
}

func (o *OwnEdits) read() {
	h, w := o.session, o.session.Workspace
	o.edits, o.stores = map[tree.Path][]plan.OwnEdit{}, map[string]*blob.Store{}
	if !disk.Exists(h.Dir.LoggedMark()) && len(h.Meta().Ancestors) == 0 {
		return
	}
	ids, _ := entryIDs(w)
	for _, id := range ids {
		e, _ := readEntry(w, id)
		inherited := slices.ContainsFunc(h.Meta().Ancestors, func(a head.Ancestor) bool {
			return a.ID == e.Session && e.Time.UnixNano() < a.Until
		})
		if e.Session == h.Dir.ID() || inherited {
			o.add(id, e)
		}
	}
}

func (o *OwnEdits) add(id int, e Entry) {
	w := o.session.Workspace
	receipt, _ := commit.ReadReceipt(entryDir(w, id))
	if receipt == nil || e.Kind == KindDiscard {
		return
	}
	if o.stores[e.Session] == nil {
		o.stores[e.Session] = blob.Open(string(w.Dir.Session(e.Session).BlobsDir()))
	}
	stands := e.Kind == KindCommit && undoneBy(w, id) == 0
	body, _ := bodyFormat.Read(string(entryDir(w, id).Join("record")))
	var removed []tree.Path
	for _, f := range body.Files {
		if f.Before.Kind == tree.File && !f.After.Entry.Exists() && !f.Repository {
			removed = append(removed, f.Path)
		}
	}
	for _, f := range body.Files {
		// A directory that left the head by a rename, and went back, has left nothing of itself in the real files.
		if f.Returned || f.Donated && !stands {
			continue
		}
		o.edits[f.Path] = append(o.edits[f.Path], plan.OwnEdit{
			Before: f.Before, Kept: receipt.Old(f.Path), After: o.stores[e.Session].Node(f.After), Landed: receipt.Landed[f.Path], Stands: stands,
			RemovedAlong: removed,
		})
	}
}
