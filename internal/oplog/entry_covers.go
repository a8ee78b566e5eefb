package oplog

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// markCoveringDirs marks the base of each landed directory as Listed if the head's directory hides the real one. An
// overlay does so with a directory that was renamed into place. The session never sees what the user puts there
// later, and without the mark that would show as the session's deletion.
func (b *entryBuilder) markCoveringDirs(ctx context.Context, survey *plan.Survey) (err error) {
	touched := survey.Touched
	if ofCheckpoint := touched == nil; ofCheckpoint {
		if touched, err = b.session.RecordBases(ctx); err != nil {
			return err
		}
	}
	covering := map[tree.Path]bool{}
	for _, touches := range touched {
		for i := range touches {
			if t := &touches[i]; t.Covers && t.Head.IsDir() {
				covering[t.Path] = true
			}
		}
	}
	for i := range b.Amendments {
		if record := &b.Amendments[i].Record; record.Landed && covering[record.Path] {
			record.Listed = true
		}
	}
	return nil
}
