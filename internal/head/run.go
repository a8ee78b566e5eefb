package head

import (
	"context"
	"errors"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/pnpm"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// BeginRun notes that a command is about to start in a directory. An editor's run is not a turn.
func (h *Head) BeginRun(args []string, dir string, forEditor bool) error {
	resumed := h.meta.Start != 0
	if err := h.markStart(); err != nil {
		return err
	}
	h.meta.Runs++
	if h.meta.FirstCommand = h.meta.Label(); len(h.meta.FirstCommand) == 0 {
		h.meta.FirstCommand, h.meta.FirstDir = args, h.Workspace.DisplayPath(h.Workspace.AbsPath(dir))
	}
	h.meta.Command, h.meta.Unsettled, h.meta.Turn = args, true, checkpoint.Turn{Began: time.Now()}
	if forEditor {
		h.meta.Turn = checkpoint.Turn{}
	}
	h.meta.willWrite()
	if resumed {
		// After a power loss, a head that was written must not pass for the one that was synced.
		return h.SaveMetaDurably()
	}
	return h.saveMeta()
}

// FinishRun records the last bases of a run that has ended, however it did.
func (h *Head) FinishRun(ctx context.Context) error {
	if !h.meta.Unsettled {
		return nil
	}
	h.returnSharedFiles()
	found, err := RecordOutline(ctx, h, EveryArea)
	if err != nil {
		return err
	}
	WarnAboutCopies(h, found.Touched)
	if last := found.Activity(); last.ctime >= h.meta.Start {
		h.meta.Due = &checkpoint.Checkpoint{Time: time.Now(), Label: "after " + text.Command(h.meta.Command), Automatic: true}
	}
	// If the bases could not be stored, the session can still be read. The run stays unfinished, so that whoever
	// next takes the lock tries again.
	if h.Bases.Unsaved() != nil {
		return nil
	}
	h.meta.Unsettled, h.meta.LedgerSize = false, h.Bases.Size()
	if err := h.saveFinishedRun(); err != nil {
		return disk.UnlessFull(err)
	}
	return h.WatchLog.Retire()
}

// saveFinishedRun saves the bases and the metadata after a run. It skips the sync only for a first run that took
// under two seconds, where the wait would be noticed. A power loss before the janitor's sync may leave such a
// session unreadable.
func (h *Head) saveFinishedRun() error {
	if h.meta.Runs <= 1 && time.Since(time.Unix(0, h.meta.Start)) < 2*time.Second {
		return h.saveMeta()
	}
	if err := h.Bases.Sync(); err != nil {
		return err
	}
	return h.SaveMetaDurably()
}

// Sharer returns what keeps an agent's logins the same in the session and in the real home.
func (h *Head) Sharer() agent.Sharer {
	return agent.Sharer{State: h.meta.Policy.State, Ledger: string(h.Dir.SharedFilesLedger())}
}

// returnSharedFiles points node_modules back at the real stores, and gives an agent's newer logins and its
// transcripts to the real home. It is called after each run, even a killed one, before the head is read, discarded or removed. It only
// reports a failure, which must not make the session unusable.
func (h *Head) returnSharedFiles() {
	h.UseRealStores()
	logins := errors.Join(h.Sharer().Finish(h.View()), h.meta.Policy.State.ReturnLogins(h.Dir.PrivateDir()))
	if err := errors.Join(logins, saveTranscripts(h)); err != nil {
		h.Workspace.Notify("%v; the session %s keeps its copy until it is discarded", err, h.Name)
	}
}

// UseStoreStandIns makes node_modules in the workspace's copy name the stores that the command can write.
func (h *Head) UseStoreStandIns() { switchStores(h, pnpm.UseStandIns) }

// UseRealStores reverses UseStoreStandIns.
func (h *Head) UseRealStores() { switchStores(h, pnpm.UseRealStores) }

// switchStores calls use, pnpm.UseStandIns or pnpm.UseRealStores, on the session's copy of the
// workspace. No command may be running. After a failure pnpm asks to install again, so it is only reported.
func switchStores(h *Head, use func(tree.Path, []pnpm.StandIn) error) {
	standIns := h.meta.Policy.StoreStandIns
	if len(standIns) == 0 {
		return
	}
	m, err := h.Areas[0].Mount()
	if err == nil {
		err = use(m.Bind, standIns)
	}
	if err != nil {
		h.Workspace.Notify("pnpm may ask to install node_modules again: %v", err)
	}
}

// ReturnLogins gives back the logins of a session that crashed while an agent ran. What fails here is
// reported when that session is next used.
func (h *Handle) ReturnLogins(ctx context.Context) {
	sharer := agent.Sharer{Ledger: string(h.Dir.SharedFilesLedger())}
	if !sharer.Interrupted() || h.IsRunning() {
		return
	}
	locked, err := h.lockUnloaded(ctx)
	if err != nil {
		return
	}
	defer locked.Unlock()
	if locked.Load() == nil && !locked.Running {
		locked.returnSharedFiles()
	}
}

// UnreadSaves returns what is known, as of the last run, of the user's saves that the session has not read.
func UnreadSaves(h *Head) base.UnreadSaves {
	return base.ReadUnreadSaves(string(h.Dir.Path), h.meta.Runs)
}
