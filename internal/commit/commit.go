// Package commit applies a set of edits to the user's real files, all or nothing, and keeps the
// versions that the edits replace.
//
// New versions are staged on the target's filesystem and synced; the journal is written; each is
// swapped into place; those renames are synced; and the receipt is written. Until there is a
// receipt, Recover rolls back. docs/storage.md has the reasons.
package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Job is one commit.
type Job struct {
	// Dir is an existing directory that belongs to this job, for its journal and receipt.
	Dir tree.Path
	// Edits hold an edit for every entry below a directory that they add or remove. Old is the real
	// version that the plan saw.
	Edits []tree.Edit
	// Locks are files that other programs treat as locks. They exist while the job runs.
	Locks []tree.Path
	// MoveFrom maps a real path to a place that already holds its new version, with everything below it.
	// The job may rename the new version from there instead of copying it.
	MoveFrom map[tree.Path]tree.Path
	// Retimed has the files whose edits give them another mtime than they have in a directory of MoveFrom.
	Retimed map[tree.Path]bool
	// MoveTo maps a real directory that the job removes to a free place on its volume. The directory is renamed
	// there, and is not among the old versions that the job keeps.
	MoveTo map[tree.Path]tree.Path
	// Links maps the inode number of a new version to a real file. The job makes that new version a
	// hard link to the real file.
	Links map[uint64]tree.Path
	// Undoes is the receipt of the job that this one takes back, or nil.
	Undoes *Receipt
	// BackupDir returns the backup directory for files in the real directory dir. The backup directory must
	// belong to this job, and should be on the filesystem of dir. The job makes it, and keeps old
	// versions there.
	BackupDir func(dir tree.Path) tree.Path
	// Progress is told how many edits are staged. It may be nil.
	Progress func(done, total int)
}

// A Receipt says how a job landed. Its field names are stored.
type Receipt struct {
	// Kept says where the old version of a path, with all below it, is now.
	Kept map[tree.Path]tree.Path
	// Landed holds each new file as it was just after landing, except those inside a directory that was
	// renamed into place whole.
	Landed map[tree.Path]tree.Stamp
	// Shelves are the backup directories, which hold the old versions.
	Shelves []tree.Path
	// Modes holds the mode that each new version got from a filesystem that keeps no modes.
	Modes map[tree.Path]uint32
	// Vanished holds the files that the job was to delete and somebody else did. They are not kept.
	Vanished map[tree.Path]bool
}

// Old returns where the version that p had before the job is kept, or "".
func (r *Receipt) Old(p tree.Path) tree.Path {
	for at := p; at != "/"; at = at.Dir() {
		if kept, ok := r.Kept[at]; ok {
			return kept.Join(p.Rel(at))
		}
	}
	return ""
}

// A journal is written twice: first with only what must be cleaned up, then with the steps too.
// Its field names are stored.
type journal struct {
	// Shelves are the job's backup directories.
	Shelves []tree.Path
	// Temporary are the staging directories that the job makes among the real files.
	Temporary []tree.Path
	Locks     []tree.Path
	Steps     []step
	// Written is later than every ctime in a staged tree, and earlier than the ctime of any write to
	// that tree once it has landed.
	Written int64
}

var (
	journalFormat = store.Format[journal]{Name: "journal", Version: 1}
	receiptFormat = store.Format[Receipt]{Name: "receipt", Version: 1}
)

// A RaceError means that a real file changed, or was locked, after the plan was made.
type RaceError struct {
	Path tree.Path
	What string
}

func (e *RaceError) Error() string { return fmt.Sprintf("%s %s", e.Path, e.What) }

func changed(p tree.Path) error { return &RaceError{p, "changed while the commit was under way"} }

// Apply runs a job. Whatever it returns, call Recover next: it rolls back a job that failed, and
// cleans up after one that landed.
func Apply(ctx context.Context, job Job) error {
	slices.SortFunc(job.Edits, func(a, b tree.Edit) int { return a.Path.Compare(b.Path) })
	plan, err := newPlan(job)
	if err != nil {
		return err
	}
	j := journal{Shelves: plan.backupDirs(), Temporary: plan.temporaries(), Locks: plan.locks()}
	if err := journalFormat.WriteDurably(string(job.Dir.Join("journal")), j); err != nil {
		return err
	}
	fault.Point("begun")
	if err := takeLocks(ctx, j.Locks, job.Dir); err != nil {
		return err
	}
	if j.Steps, err = plan.stage(ctx); err != nil {
		return plan.blameName(err)
	}
	fault.Point("staged")
	if !fault.SkipSync("staged") {
		if err := plan.syncStaged(); err != nil {
			return err
		}
	}
	j.Written = time.Now().UnixNano()
	if err := journalFormat.WriteDurably(string(job.Dir.Join("journal")), j); err != nil {
		return err
	}
	if slices.ContainsFunc(j.Steps, func(st step) bool { return st.Slot != "" && st.New.IsDir() }) {
		if _, err := clock.After(j.Written); err != nil {
			return err
		}
	}
	fault.Point("journalled")
	if err := recheck(ctx, plan.toRecheck(), len(job.Links) > 0); err != nil {
		return err
	}
	if err := plan.apply(ctx, j.Steps); err != nil {
		return plan.blameName(err)
	}
	receipt, err := plan.receipt(ctx)
	if err == nil {
		err = receipt.findVanished(ctx, job)
	}
	if err != nil {
		return err
	}
	if !fault.SkipSync("applied") {
		if err := syncSteps(j.Steps); err != nil {
			return err
		}
	}
	fault.Point("applied")
	return receiptFormat.WriteDurably(string(job.Dir.Join("receipt")), receipt)
}

// ReadReceipt returns the receipt of the job in dir, or nil if that has not landed.
func ReadReceipt(dir tree.Path) (*Receipt, error) {
	r, err := receiptFormat.Read(string(dir.Join("receipt")))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return &r, err
}

// recheck makes sure that every target is still the version that the plan saw. linked means that
// staging has linked to real files, which moves the ctime under each of their names.
func recheck(ctx context.Context, edits []tree.Edit, linked bool) error {
	return tree.Spread(ctx, len(edits), func(from, to int) error {
		live := tree.Live().Cursor()
		defer live.Close()
		var gone tree.Path
		for _, e := range edits[from:to] {
			if gone != "" && e.Path.Dir() == gone {
				continue
			}
			dir, name, err := live.Parent(e.Path)
			switch {
			case tree.Missing(err) && !e.Old.Exists():
				gone = e.Path.Dir()
				continue
			case tree.Missing(err) && !e.New.Exists():
				continue
			case tree.Missing(err):
				return changed(e.Path)
			case err != nil:
				return err
			}
			now, err := dir.Lstat(name)
			if err != nil {
				return err
			}
			if !now.Exists() && !e.New.Exists() {
				continue
			}
			gainedLink := linked && now.Kind == tree.File && now.Links > e.Old.Links
			if gainedLink && unchangedAcrossRename(e.Old.Entry, now) {
				continue
			}
			if !isAsPlanned(e.Old.Entry, now) {
				return changed(e.Path)
			}
		}
		return nil
	})
}

// isAsPlanned reports whether a real entry is still the version that the plan saw. A directory's stamp
// changes with its entries, so a directory is compared only by inode and mode.
func isAsPlanned(planned, now tree.Entry) bool {
	switch {
	case now.Kind != planned.Kind:
		return false
	case now.IsDir():
		return now.Ino == planned.Ino && now.Perm == planned.Perm
	}
	return now.Stamp() == planned.Stamp()
}
