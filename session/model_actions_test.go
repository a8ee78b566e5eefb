package session_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
)

func (m *model) actions(withUser bool) map[string]func(*rapid.T) {
	menu := []func(*actor){m.run, m.run, m.run, m.run, m.commit, m.commit, m.commit, m.discard, m.undo, m.checkpoint, m.rewind, m.fork, m.refresh, m.pause}
	if withUser {
		menu = append(menu, m.userEdit, m.userEdit, m.userEdit, m.userEdit)
	}
	return map[string]func(*rapid.T){
		"": m.check,
		"step": func(t *rapid.T) {
			m.steps++
			m.dice = rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "seed")))
			if len(m.living()) == 0 {
				m.create()
				return
			}
			oneOf(m.dice, menu...)(oneOf(m.dice, m.living()...))
		},
	}
}

// check holds after every step.
func (m *model) check(*rapid.T) {
	m.same(m.photograph(m.root), m.live, "real files changed without a commit")
	for _, a := range m.living() {
		if a.want == nil {
			continue
		}
		p := m.pending(a)
		if len(p.conflicts) > 0 {
			m.t.Fatalf("%s conflicts with nobody: %q", a.name, p.conflicts)
		}
		m.leadsTo(m.live, p.after, a.want, "the review of "+a.name+" does not lead to a direct run's tree")
	}
}

// finish commits what is left.
func (m *model) finish(*rapid.T) {
	for _, a := range m.living() {
		m.t.Logf("# finish %s", a.name)
		m.stop(a)
		m.commitWith(a, session.CommitOptions{OnConflict: session.KeepSession}, true)
		m.commitWith(a, session.CommitOptions{OnConflict: session.KeepReal}, false)
		if !a.ended {
			m.t.Fatalf("%s outlives a full commit: %q", a.name, m.pending(a).after.Paths())
		}
	}
}

func (m *model) create() {
	a := &actor{name: m.name("s"), want: m.live, added: facts{}, removed: facts{}, landed: facts{}, taken: facts{}, others: facts{}}
	a.checkpoints = []checkpoint{{name: session.Start, want: m.live, live: m.live}}
	m.t.Logf("# create %s", a.name)
	s, err := m.w.Create(m.ctx, session.CreateOptions{Name: a.name, Backend: m.backend})
	m.must(err)
	m.must(s.Close())
	m.actors = append(m.actors, a)
	m.run(a)
}

// apart checks that what is done to one session leaves the others alone.
func (m *model) apart(a *actor) (check func()) {
	before := map[*actor]pending{}
	for _, other := range m.living() {
		if other != a {
			before[other] = m.pending(other)
		}
	}
	return func() {
		for other, was := range before {
			m.samePending(m.pending(other), was, "another session's action changed "+other.name)
		}
	}
}

func (m *model) run(a *actor) {
	independent := m.apart(a)
	if a.puppet == nil {
		m.t.Logf("# start %s", a.name)
		m.start(a)
	}
	r := m.order(a, op{})
	view := r.View
	own := maps.Clone(a.added)
	maps.Copy(own, a.removed)
	if a.want != nil {
		m.same(view, a.want, a.name+" does not see what it left")
	}
	first := view
	for range 1 + m.dice.IntN(4) {
		if r.Unreadable != "" {
			break
		}
		o := drawOp(m.dice, view, m.name("t"))
		r = m.order(a, o)
		m.t.Logf("# in %s: %v: %s", a.name, o, r.Refusal)
		if a.want != nil {
			a.want = m.direct(view, o)
			m.same(r.View, a.want, "the op did not do what it does directly")
		}
		maps.Copy(a.added, gained(view, r.View))
		maps.Copy(a.removed, gained(r.View, view))
		// Early in a run, overlay cannot tell a file that was copied up unwritten, and that the user
		// then deletes, from one that the command moved there. The review shows it as added.
		if m.backend == "overlay" && slices.Contains([]string{"touch", "link", "chmod", "xattr", "unxattr"}, o.Verb) {
			maps.Copy(a.added, factsOf(testenv.Picture{o.Path: r.View[o.Path]}))
		}
		view = r.View
	}
	if !oneOf(m.dice, false, false, true) {
		m.t.Logf("# stop %s", a.name)
		m.stop(a)
	}
	independent()
	if r.Unreadable == "" {
		m.nothingHidden(a, own, first, view)
	}
}

// nothingHidden checks that what a command did to the lines of files is pending, or real already.
// Taking back a change of its own does not take back the same one that someone else has made.
func (m *model) nothingHidden(a *actor, own facts, before, after testenv.Picture) {
	p, result := m.pending(a), maps.Clone(m.live)
	maps.Copy(result, p.after)
	landing, had, has := factsOf(result), factsOf(before), factsOf(after)
	for wanted, list := range map[bool]facts{true: gained(before, after), false: gained(after, before)} {
		for f := range list {
			if _, listed := p.after[f.path]; wanted && !listed && landing.atAnyPath(f) {
				continue // the user has renamed the file
			}
			if had.atAnyPath(f) && has.atAnyPath(f) && a.others.atAnyPath(f) {
				continue // the session has only moved the line, and the user's edit of it has followed
			}
			if landing[f] != wanted && (!own[f] || !a.others[f]) && p.conflicts[f.path] == "" && !strings.HasPrefix(f.text, "mode") && !before[f.path].IsDir() && !after[f.path].IsDir() {
				m.t.Fatalf("the review hides what %s did to %q in %q: it has %v, and would land %v", a.name, f.text, f.path, after[f.path], result[f.path])
			}
		}
	}
}

// pause ends a run, or lets it last until the real workspace is watched.
func (m *model) pause(a *actor) {
	if a.puppet == nil {
		return
	}
	if oneOf(m.dice, true, false) {
		m.t.Logf("# stop %s", a.name)
		m.stop(a)
		return
	}
	m.t.Logf("# linger in %s", a.name)
	time.Sleep(time.Until(a.puppet.began.Add(400 * time.Millisecond)))
}

func (m *model) userEdit(*actor) {
	o := drawOp(m.dice, m.live, m.name("u"))
	m.t.Logf("# user: %v: %v", o, o.apply(m.root))
	m.moved(nil)
}

func (m *model) checkpoint(a *actor) {
	cp := checkpoint{m.name("c"), a.want, m.live, m.pending(a)}
	m.t.Logf("# checkpoint %s of %s", cp.name, a.name)
	m.with(a, func(s *session.Session) error {
		_, err := s.Checkpoint(m.ctx, cp.name)
		return err
	})
	a.checkpoints = append(a.checkpoints, cp)
	m.samePending(m.pending(a), cp.pending, "a checkpoint changed the session")
	if oneOf(m.dice, false, true) {
		m.t.Logf("# rewind %s to that", a.name)
		m.with(a, func(s *session.Session) error {
			_, err := s.Rewind(m.ctx, cp.name)
			return err
		})
		m.samePending(m.pending(a), cp.pending, "a rewind to where the session is changed it")
	}
}

// arrive checks a session that has gone back to a checkpoint.
func (m *model) arrive(a *actor, cp checkpoint) {
	// Going back to before a commit may reverse it.
	maps.Copy(a.removed, a.landed)
	maps.Copy(a.added, a.taken)
	switch {
	case cp.name == session.Start:
		m.samePending(m.pending(a), pending{}, "the start has changes")
		if len(a.landed)+len(a.taken) > 0 || a.want == nil {
			a.want = nil
		} else {
			a.want = m.live
		}
	case a.want != nil && maps.Equal(cp.live, m.live):
		a.want = cp.want
	default:
		a.want = nil
	}
}

func (m *model) rewind(a *actor) {
	independent := m.apart(a)
	cp, left := oneOf(m.dice, a.checkpoints...), checkpoint{want: a.want, live: m.live, pending: m.pending(a)}
	back := func(name string) {
		m.t.Logf("# rewind %s to %s", a.name, name)
		m.with(a, func(s *session.Session) error {
			saved, err := s.Rewind(m.ctx, name)
			left.name = saved.Name
			return err
		})
	}
	back(cp.name)
	m.arrive(a, cp)
	if oneOf(m.dice, false, true) {
		m.check(nil)
		back(left.name)
		m.samePending(m.pending(a), left.pending, "the state that a rewind left cannot be had back")
		a.want = left.want
	}
	independent()
}

func (m *model) fork(a *actor) {
	if len(m.living()) > 2 {
		return
	}
	fork := &actor{
		name: m.name("s"), want: a.want, checkpoints: append([]checkpoint{}, a.checkpoints...),
		added: maps.Clone(a.added), removed: maps.Clone(a.removed), landed: maps.Clone(a.landed), taken: maps.Clone(a.taken),
		others: maps.Clone(a.others),
	}
	var at checkpoint
	if oneOf(m.dice, false, false, true) {
		at = oneOf(m.dice, a.checkpoints...)
	}
	m.t.Logf("# fork %s from %s at %q", fork.name, a.name, at.name)
	independent, was := m.apart(nil), m.pending(a)
	m.with(a, func(s *session.Session) error {
		made, err := s.Fork(m.ctx, fork.name, at.name)
		if err != nil {
			return err
		}
		return made.Close()
	})
	m.actors = append(m.actors, fork)
	independent()
	if at.name == "" {
		m.samePending(m.pending(fork), was, "a fork differs from its source")
	} else {
		m.arrive(fork, at)
	}
}

func (m *model) refresh(a *actor) {
	m.t.Logf("# refresh %s", a.name)
	was := m.pending(a)
	m.with(a, func(s *session.Session) error {
		_, err := s.Refresh(m.ctx)
		return err
	})
	m.samePending(m.pending(a), was, "a refresh changed what a commit would do")
	if len(was.conflicts) > 0 || oneOf(m.dice, true, false) {
		return
	}
	if a.puppet == nil {
		m.t.Logf("# look in %s", a.name)
		m.start(a)
		defer m.stop(a)
	}
	view := m.order(a, op{}).View
	m.leadsTo(m.live, was.after, view, fmt.Sprintf("after a refresh %s does not see what a commit would leave", a.name))
}

// only returns the part of a picture at or below some paths.
func only(p testenv.Picture, paths []string) testenv.Picture {
	part := testenv.Picture{}
	for path, s := range p {
		for _, dir := range paths {
			if within(path, dir) {
				part[path] = s
			}
		}
	}
	return part
}
