package oplog

import (
	"iter"

	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// CommittedEdits lists the edits that have not been undone, oldest first. Leaving out an entry that
// cannot be read only turns a merge into a conflict.
func CommittedEdits(h *head.Head) map[tree.Path][]plan.CommittedEdit {
	w, edits := h.Workspace, map[tree.Path][]plan.CommittedEdit{}
	for id, e := range standingCommits(h) {
		body, _ := bodyFormat.Read(string(entryDir(w, id).Join("record")))
		receipt, _ := commit.ReadReceipt(entryDir(w, id))
		for _, f := range body.Files {
			if receipt == nil || f.Repository {
				continue
			}
			edit := plan.CommittedEdit{Time: e.Time.UnixNano(), After: h.Blobs.Node(f.After)}
			if f.Before.Kind == tree.File {
				edit.Before = receipt.Old(f.Path)
			}
			edits[f.Path] = append(edits[f.Path], edit)
		}
	}
	return edits
}

// standingCommits yields the entries of a session's commits that have not been undone, oldest first.
func standingCommits(h *head.Head) iter.Seq2[int, Entry] {
	return func(yield func(int, Entry) bool) {
		if !disk.Exists(h.Dir.LoggedMark()) {
			return
		}
		ids, _ := entryIDs(h.Workspace)
		for _, id := range ids {
			e, _ := readEntry(h.Workspace, id)
			ownCommit := e.Session == h.Dir.ID() && e.Kind == KindCommit
			if ownCommit && undoneBy(h.Workspace, id) == 0 && !yield(id, e) {
				return
			}
		}
	}
}
