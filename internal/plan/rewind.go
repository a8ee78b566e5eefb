package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// pairsOf returns a manifest's paths with their bases.
func pairsOf(h *head.Head, state checkpoint.Manifest, committed CommittedEditsFunc) ([]base.Pair, error) {
	frozen, bases := h.FrozenView(), newCheckpointBases(h, committed)
	pairs := make([]base.Pair, 0, len(state))
	for _, p := range slices.SortedFunc(maps.Keys(state), tree.Path.Compare) {
		head := h.Checkpoints.Blobs.Node(state[p].Head)
		pair := base.Pair{Path: p, Head: &head}
		if record, err := bases.of(state[p]); err != nil {
			return nil, err
		} else if !record.Drop {
			h.Bases.Choose(&record, &pair)
		} else if n, err := frozen.Stat(p); err != nil {
			return nil, err
		} else {
			pair.Base = &n
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}

// PairsAt returns the pairs at a checkpoint or, for "", those of the head.
func PairsAt(ctx context.Context, h *head.Head, name string, committed CommittedEditsFunc) ([]base.Pair, error) {
	if name == "" {
		_, pairs, err := h.Pairs(ctx)
		return pairs, err
	}
	state, err := h.ManifestOf(ctx, name)
	if err != nil {
		return nil, err
	}
	return pairsOf(h, state, committed)
}

// SurveyAt works out what a commit of the state at a checkpoint would do now.
func SurveyAt(ctx context.Context, h *head.Head, name string, committed CommittedEditsFunc) (*Survey, error) {
	pairs, err := PairsAt(ctx, h, name, committed)
	if err == nil {
		pairs, err = withParents(pairs)
	}
	if err != nil {
		return nil, err
	}
	asOf, err := head.CheckpointTime(h, name)
	if err != nil {
		return nil, err
	}
	return surveyPairs(ctx, h, pairs, &head.OverrideTree{Under: baseOf(h, pairs), Fill: func(put func(tree.Path, *tree.Node)) {
		for _, p := range pairs {
			put(p.Path, p.Head)
		}
	}}, asOf)
}

// RewindRecords takes what the user has discarded, and what the session shares with forks, back to a checkpoint too,
// around amend, which does so for the files. A rejection ends only where the checkpoint brings a change back.
func RewindRecords(ctx context.Context, h *head.Head, name string, state checkpoint.Manifest, match PathFilter, amend func() error) error {
	to, err := head.CheckpointTime(h, name)
	if err != nil {
		return err
	}
	if err := head.RewindForkedEdits(ctx, h, to, func(p tree.Path) bool { return match(p, false) }); err != nil {
		return err
	}
	return head.RewindRejections(h, to, func(p tree.Path, stood bool) bool {
		_, comesBack := state[p]
		return (stood || comesBack) && match(p, false)
	}, amend)
}

// Rewind returns the amendments that take the matching paths back to a checkpoint's state.
func Rewind(ctx context.Context, h *head.Head, state checkpoint.Manifest, match PathFilter, committed CommittedEditsFunc) ([]head.Amendment, error) {
	survey, err := SurveyHead(ctx, h)
	if err != nil {
		return nil, err
	}
	match = withWholeDataDirs(match, survey, state)
	var amendments []head.Amendment
	stays := map[tree.Path]bool{}
	stay := func(p tree.Path) {
		for ; !stays[p]; p = p.Dir() {
			stays[p] = true
		}
	}
	// A directory that the manifest does not have, above something that it has, was real and unchanged.
	above := map[tree.Path]bool{}
	bases := newCheckpointBases(h, committed)
	for p, entry := range state {
		if !match(p, false) {
			continue
		}
		stay(p)
		for dir := p.Dir(); entry.Head.Entry.Exists() && !above[dir]; dir = dir.Dir() {
			above[dir] = true
		}
		a, wanted := head.Amendment{Action: head.SetVersion}, h.Checkpoints.Blobs.Node(entry.Head)
		if a.Record, err = bases.of(entry); err != nil {
			return nil, err
		}
		if now := head.FindPair(survey.Pairs, p); now != nil {
			if same, _ := change.Equal(now.Head, &wanted); same {
				a.Action = head.SetBase
			}
		}
		if a.Action == head.SetVersion {
			a.Record.Watched = 0 // Later reads are of the file that is put back, and say nothing of the user's versions.
			if a.Head, err = h.Blobs.Keep(wanted); err != nil {
				return nil, err
			}
		}
		amendments = append(amendments, a)
	}
	// A path is buried if the checkpoint has a file, or nothing, in place of a directory above it. The session saw
	// nothing at such a path, so a real file there now is the user's, and the path gets an empty base.
	buried := func(p tree.Path) bool {
		_, kept := state[p]
		for !kept && p != "/" {
			p = p.Dir()
			if entry, ok := state[p]; ok && !entry.Head.Entry.IsDir() {
				return match(p, false)
			}
		}
		return false
	}
	for _, p := range h.Bases.Paths() {
		if buried(p) {
			amendments = append(amendments, head.Amendment{Record: base.Record{Path: p}})
		}
	}
	changed := slices.Concat(survey.Files.Changes, survey.Files.NothingToDo, survey.Files.RepoInternals)
	for _, c := range changed {
		if !match(c.Path, false) {
			stay(c.Path)
		}
	}
	shared := survey.SharedObjects()
	for _, c := range changed {
		if _, kept := state[c.Path]; kept || !match(c.Path, false) || buried(c.Path) {
			continue
		}
		// The checkpoint has this file under the name that it had before the user renamed it.
		if c.AtUsersNewName() && stays[c.Move.From.Path] {
			continue
		}
		_, inDataDir := survey.Files.DataDirOf(c.Path)
		area := h.AreaOf(c.Path)
		inFrozenDataDir := inDataDir && area != nil && area.IsFrozen()
		switch {
		case inDataDir && c.Untouched():
			// Only the user has changed this file, and that version does not fit the checkpoint's.
		case shared[c.Path] && c.Live.Exists():
			amendments = append(amendments, head.FollowAmendment(head.FollowReal, c.Path))
		case shared[c.Path]:
			// The user has packed or pruned the objects in this directory, and the session still needs them.
		case above[c.Path] && !c.Live.IsDir():
			// To follow the real path would take the checkpoint's files along. The directory is put back below.
		case returnsToBase(h, c), inFrozenDataDir && baseIsKept(c):
			a, err := h.PutAmendment(c.Path, *c.Base, *c.Base)
			if err != nil {
				return nil, err
			}
			amendments = append(amendments, a)
		case stays[c.Path]:
			amendments = append(amendments, head.FollowAmendment(head.FollowReal, c.Path))
		default:
			amendments = append(amendments, head.FollowAmendment(head.FollowRealTree, c.Path))
		}
	}
	for dir := range above {
		live, err := tree.Live().Stat(dir)
		if err != nil {
			return nil, err
		} else if _, kept := state[dir]; !kept && !live.IsDir() {
			amendments = append(amendments, head.UnchangedDir(dir))
		}
	}
	return OutdateBuilds(h, survey, amendments), nil
}
