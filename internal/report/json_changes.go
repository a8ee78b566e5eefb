package report

import (
	"fmt"

	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Status is the object of status, diff and import. The changes may be only some of the review's, but
// the digest is that of them all.
func Status(workspace string, r *session.Review, digest string, changes []*session.Change) Object {
	return statusOf(workspace, r, digest, changes)
}

type statusJSON struct {
	versioned
	Session   string     `json:"session"`
	Workspace string     `json:"workspace"`
	Backend   string     `json:"backend"`
	Frozen    bool       `json:"frozen"`
	From      string     `json:"from,omitempty"`
	Command   []string   `json:"command"`
	Running   bool       `json:"running"`
	Unsynced  bool       `json:"unsynced"`
	Digest    string     `json:"digest"`
	Pushes    []pushJSON `json:"pushes"`
	attentionJSON
	changesJSON
}

func statusOf(workspace string, r *session.Review, digest string, changes []*session.Change) statusJSON {
	return statusJSON{
		Session: r.Session, Workspace: workspace, Backend: r.Backend, Frozen: r.Frozen, From: r.From, Command: orEmpty(r.Command),
		Running: r.Running, Unsynced: r.Unsynced, Digest: digest, changesJSON: changesOf(changes),
		attentionJSON: attentionOf(r.Run.Attention(r.Conflicts()), r.Run), Pushes: convertAll(r.Pushes, pushOf),
	}
}

// Result is the object of commit, discard and undo.
func Result(r *session.Result, dryRun bool) Object {
	var id *int
	if r.ID != 0 {
		id = &r.ID
	}
	return struct {
		versioned
		ID        *int           `json:"id"`
		Session   string         `json:"session"`
		DryRun    bool           `json:"dry_run"`
		Pending   int            `json:"pending"`
		Ended     bool           `json:"ended"`
		Conflicts []conflictJSON `json:"conflicts"`
		Notes     []string       `json:"notes"`
		Unpicked  []string       `json:"unpicked"`
		changesJSON
	}{
		ID: id, Session: r.Session, DryRun: dryRun, Pending: r.Pending, Ended: r.Ended,
		Conflicts: convertAll(r.Conflicts, conflictOf), Notes: orEmpty(r.Notes), Unpicked: orEmpty(r.Unpicked), changesJSON: changesOf(r.Changes),
	}
}

// Refresh is the object of refresh.
func Refresh(r session.Refreshed) Object {
	return struct {
		versioned
		Refreshed int            `json:"refreshed"`
		Conflicts []conflictJSON `json:"conflicts"`
		Rebased   int            `json:"rebased"`
		Diverged  string         `json:"diverged,omitempty"`
		Notes     []string       `json:"notes,omitempty"`
	}{Refreshed: r.Paths, Conflicts: convertAll(r.Conflicts, conflictOf), Rebased: r.Rebased, Diverged: r.Diverged, Notes: r.Notes}
}

type conflictJSON struct {
	pathJSON
	Reason string `json:"reason"`
}

func conflictOf(c session.Conflict) conflictJSON { return conflictJSON{pathOf(c.Path), c.Reason} }

// changesJSON lists files and repositories apart.
type changesJSON struct {
	Changes      []changeJSON `json:"changes"`
	Repositories []changeJSON `json:"repositories"`
}

func changesOf(changes []*session.Change) changesJSON {
	all := changesJSON{make([]changeJSON, 0, len(changes)), []changeJSON{}}
	for _, c := range changes {
		if c.IsRepository() {
			all.Repositories = append(all.Repositories, changeOf(c))
		} else {
			all.Changes = append(all.Changes, changeOf(c))
		}
	}
	return all
}

type changeJSON struct {
	pathJSON
	OldPath   string         `json:"old_path,omitempty"`
	OldExact  []byte         `json:"old_path_base64,omitempty"`
	Status    session.Status `json:"status"`
	Conflict  bool           `json:"conflict"`
	Reason    string         `json:"conflict_reason,omitempty"`
	Flags     []string       `json:"flags"`
	Section   string         `json:"section"`
	Scratch   bool           `json:"scratch"`
	Fold      string         `json:"fold,omitempty"`
	Generated bool           `json:"generated"`
	Edited    bool           `json:"edited,omitempty"`
	Packages  []packageJSON  `json:"packages,omitempty"`
	Before    *nodeJSON      `json:"before,omitempty"`
	After     *nodeJSON      `json:"after,omitempty"`
	Summary   []string       `json:"summary,omitempty"`
}

func changeOf(c *session.Change) changeJSON {
	return changeJSON{
		pathJSON: pathOf(c.Path), OldPath: c.OldPath, OldExact: bytesUnlessUTF8(c.OldPath), Status: c.Status,
		Conflict: c.Conflict != "", Reason: c.Conflict, Flags: orEmpty(c.Flags),
		Section: c.Section.String(), Scratch: c.Scratch, Fold: c.Fold, Generated: c.Generated, Edited: c.Edited,
		Packages: convertAll(readPackageChanges(c), packageOf),
		Before:   nodeOf(c.Before()), After: nodeOf(c.After()), Summary: c.Summary(),
	}
}

type nodeJSON struct {
	Type   string `json:"type"`
	Mode   string `json:"mode"`
	Size   int64  `json:"size"`
	Target string `json:"target,omitempty"`
}

func nodeOf(n tree.Node) *nodeJSON {
	if !n.Exists() {
		return nil
	}
	return &nodeJSON{n.Kind.String(), fmt.Sprintf("%04o", n.Perm), n.Size, n.Target}
}
