package head

import (
	"context"
	"errors"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/relocate"
	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// A Relocation is a session that is locked while its state is rewritten for a workspace that has moved.
// Nothing of it is loaded, since its paths are still the old ones.
type Relocation struct{ locked *Head }

// LockToRelocate locks a session, ended or not, for a move of its workspace.
func (h *Handle) LockToRelocate(ctx context.Context) (Relocation, error) {
	locked, err := h.lockUnloaded(ctx)
	return Relocation{locked}, err
}

// Handle returns the session's handle.
func (r Relocation) Handle() *Handle { return r.locked.Handle }

// Unlock gives up the lock.
func (r Relocation) Unlock() { r.locked.Unlock() }

// RewriteFiles writes, beside each of the session's state files, its version for the new path. meta is
// the session's metadata as it is stored.
func (r Relocation) RewriteFiles(m *relocate.Move, meta Metadata) error {
	h := r.locked
	h.Bases.Expect(meta.LedgerSize)
	ledgerSize, err := h.Bases.Relocate(m, h.Dir.RunDir(meta.Runs))
	if errors.Is(err, store.ErrDamaged) {
		ledgerSize = meta.LedgerSize
	} else if err != nil {
		return err
	}
	_, metaErr := relocate.File(m, metaFormat, h.Dir.MetaFile(), func(moved *Metadata) {
		moved.LedgerSize = ledgerSize
		m.Strings(&moved.Policy)
	})
	_, amendErr := relocate.File(m, amendmentFormat, h.Dir.AmendmentsFile(), func(list *[]Amendment) {
		slices.SortStableFunc(*list, func(a, b Amendment) int { return m.Path(a.Record.Path).Compare(m.Path(b.Record.Path)) })
	})
	_, neighboursErr := relocate.File(m, neighboursFormat, h.Dir.NeighboursFile(), nil)
	_, rejectionsErr := relocate.File(m, rejectionsFormat, h.Dir.RejectionsFile(), nil)
	// The next walk makes these again.
	outlineErr := errors.Join(disk.RemoveIfThere(h.Dir.OutlineFile()), disk.RemoveIfThere(h.Dir.ListingFile()))
	return errors.Join(metaErr, amendErr, neighboursErr, rejectionsErr, outlineErr, h.Checkpoints.RelocateFiles(m))
}
