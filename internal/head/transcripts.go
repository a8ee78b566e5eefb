package head

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// saveTranscripts copies what a stopped session's agent has added to its conversations to the real files. Deletions
// are left out. The session then follows the real files there again.
func saveTranscripts(h *Head) (err error) {
	agents := h.meta.Policy.State
	for i := range h.Areas {
		a := &h.Areas[i]
		if slices.ContainsFunc(agents.Transcripts, func(pattern string) bool { return h.AreaOf(tree.Path(pattern)) == a }) {
			err = errors.Join(err, saveTranscriptsOf(h, a))
		}
	}
	return err
}

func saveTranscriptsOf(h *Head, a *Area) error {
	agents := h.meta.Policy.State
	touches, failed := a.Touched(context.Background())
	var tops []tree.Path
	for _, t := range touches {
		if !agents.IsTranscript(t.Path) || h.AreaOf(t.Path) != a {
			continue
		}
		if !agents.IsTranscript(t.Path.Dir()) {
			tops = append(tops, t.Path)
		}
		if err := agents.SaveTranscript(t.Path, t.Head, h.meta.Start); err != nil && failed == nil {
			failed = fmt.Errorf("save the transcript %s: %w", t.Path, err)
		}
	}
	for _, top := range tops {
		if failed == nil {
			_, failed = a.Forget(top)
		}
	}
	return failed
}
