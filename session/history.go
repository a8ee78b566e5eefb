package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// pairsOf returns a manifest's paths with their bases.
func (s *Session) pairsOf(state manifest) ([]base.Pair, error) {
	frozen, bases := s.frozen(), newCheckpointBases(s)
	pairs := make([]base.Pair, 0, len(state))
	for _, p := range slices.SortedFunc(maps.Keys(state), tree.Path.Compare) {
		head := s.saved.Node(state[p].Head)
		pair := base.Pair{Path: p, Head: &head}
		if record, err := bases.of(state[p]); err != nil {
			return nil, err
		} else if !record.Drop {
			s.ledger.Choose(&record, &pair)
		} else if n, err := frozen.Stat(p); err != nil {
			return nil, err
		} else {
			pair.Base = &n
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}

// pairsAt returns the pairs at a checkpoint or, for "", those of the head.
func (s *Session) pairsAt(ctx context.Context, checkpoint string) ([]base.Pair, error) {
	if checkpoint == "" {
		_, pairs, err := s.pairs(ctx)
		return pairs, err
	}
	state, err := s.manifestOf(ctx, checkpoint)
	if err != nil {
		return nil, err
	}
	return s.pairsOf(state)
}

// surveyAt works out what a commit of the state at a checkpoint would do now.
func (s *Session) surveyAt(ctx context.Context, checkpoint string) (*survey, error) {
	pairs, err := s.pairsAt(ctx, checkpoint)
	if err == nil {
		pairs, err = withParents(pairs)
	}
	if err != nil {
		return nil, err
	}
	return s.surveyPairs(ctx, pairs, &patched{under: s.baseOf(pairs), fill: func(put func(tree.Path, *tree.Node)) {
		for _, p := range pairs {
			put(p.Path, p.Head)
		}
	}})
}

// A Moment is a state of a session: a checkpoint or, if that is empty, the head.
type Moment struct {
	Session    *Session
	Checkpoint string
}

func (m Moment) pairs(ctx context.Context) ([]base.Pair, error) {
	leave, err := m.Session.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	return m.Session.pairsAt(ctx, m.Checkpoint)
}

// Compare returns the changes that lead from one moment to another, of one session or of two in one
// workspace. They are for reading, and leave out the internals of repositories.
func Compare(ctx context.Context, from, to Moment) (*Review, error) {
	before, err := from.pairs(ctx)
	if err != nil {
		return nil, err
	}
	after, err := to.pairs(ctx)
	if err != nil {
		return nil, err
	}
	s := to.Session
	leave, err := s.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	v := &survey{places: s.places, repos: s.newRepos(s.head(), tree.Live())}
	// A side that has not touched a path has what the other started from.
	side := func(p tree.Path, own, other *base.Pair) *tree.Node {
		if own != nil {
			return own.Head
		}
		n := withContent(p, *other.Base)
		return &n
	}
	for _, pair := range slices.Concat(before, after) {
		p := pair.Path
		if a, b := findPair(before, p), findPair(after, p); !v.repos.internal(p) {
			v.pairs = append(v.pairs, base.Pair{Path: p, Base: side(p, a, b), Head: side(p, b, a)})
		}
	}
	slices.SortFunc(v.pairs, comparePairs)
	v.pairs = slices.CompactFunc(v.pairs, func(a, b base.Pair) bool { return a.Path == b.Path })
	if v.plan, err = change.Between(v.pairs, s.places.scratch); err != nil {
		return nil, err
	}
	return s.present(v), nil
}

// Rewind takes the session, or some paths of it, back to a checkpoint. It works on a running session
// too. It returns the checkpoint that holds the state left behind.
func (s *Session) Rewind(ctx context.Context, checkpoint string, paths ...string) (left Checkpoint, err error) {
	leave, err := s.enter(ctx)
	if err != nil {
		return left, err
	}
	defer leave()
	if err := s.hold(ctx); err != nil {
		return left, err
	}
	state, err := s.manifestOf(ctx, cmp.Or(checkpoint, Start))
	if err != nil {
		return left, err
	}
	amendments, err := s.planRewind(ctx, state, paths)
	if err == nil {
		err = s.storeDueCheckpoint(ctx)
	}
	if err != nil {
		return left, err
	}
	wayBack := Checkpoint{Time: time.Now(), Label: "before the rewind to " + checkpoint, Automatic: true}
	if left, err = s.storeMark(ctx, mark{Checkpoint: wayBack, Pinned: true}); err != nil {
		return left, err
	}
	defer s.w.startJanitor(s)
	return left, s.amend(ctx, amendments)
}

func (s *Session) planRewind(ctx context.Context, state manifest, paths []string) (amendments []amendment, err error) {
	f, err := s.w.newFilter(Selection{Paths: paths})
	if err != nil {
		return nil, err
	}
	v, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	stays := map[tree.Path]bool{}
	stay := func(p tree.Path) {
		for ; !stays[p]; p = p.Dir() {
			stays[p] = true
		}
	}
	// A directory that the manifest does not have, above something that it has, was real and unchanged.
	above := map[tree.Path]bool{}
	bases := newCheckpointBases(s)
	for p, entry := range state {
		if !f.match(p, false) {
			continue
		}
		stay(p)
		for dir := p.Dir(); entry.Head.Entry.Exists() && !above[dir]; dir = dir.Dir() {
			above[dir] = true
		}
		a, head := amendment{Action: put}, s.saved.Node(entry.Head)
		if a.Record, err = bases.of(entry); err != nil {
			return nil, err
		}
		if now := findPair(v.pairs, p); now != nil {
			if same, _ := change.Equal(now.Head, &head); same {
				a.Action = rebase
			}
		}
		if a.Action == put {
			if a.Head, err = s.blobs.Keep(head); err != nil {
				return nil, err
			}
		}
		amendments = append(amendments, a)
	}
	// Where no directory was, the session had seen nothing: what is there now is the user's.
	buried := func(p tree.Path) bool {
		_, kept := state[p]
		for !kept && p != "/" {
			p = p.Dir()
			if entry, ok := state[p]; ok && !entry.Head.Entry.IsDir() {
				return f.match(p, false)
			}
		}
		return false
	}
	for _, p := range s.ledger.Paths() {
		if buried(p) {
			amendments = append(amendments, amendment{Record: base.Record{Path: p}})
		}
	}
	changed := slices.Concat(v.plan.Changes, v.plan.Moot, v.plan.Raw)
	for _, c := range changed {
		if !f.match(c.Path, false) {
			stay(c.Path)
		}
	}
	for _, c := range changed {
		if _, kept := state[c.Path]; kept || !f.match(c.Path, false) || buried(c.Path) {
			continue
		}
		// The checkpoint has this file under the name that it had before the user renamed it.
		if c.Move != nil && c.Untouched() && stays[c.Move.From.Path] {
			continue
		}
		if stays[c.Path] {
			amendments = append(amendments, following(follow, c.Path))
		} else {
			amendments = append(amendments, following(followAll, c.Path))
		}
	}
	for dir := range above {
		live, err := tree.Live().Stat(dir)
		if err != nil {
			return nil, err
		} else if _, kept := state[dir]; !kept && !live.IsDir() {
			amendments = append(amendments, unchangedDir(dir))
		}
	}
	return outdateBuilds(s, v, amendments), f.unmatched()
}
