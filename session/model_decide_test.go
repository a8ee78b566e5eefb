package session_test

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
)

func (m *model) drawChoice() session.OnConflict {
	return oneOf(m.dice, session.Abort, session.Skip, session.KeepReal, session.KeepSession, session.Markers)
}

// drawSelection picks everything, some paths, or one hunk.
func (m *model) drawSelection(p pending) (sel session.Selection) {
	paths := slices.DeleteFunc(p.after.Paths(), isBulk)
	if len(paths) == 0 || oneOf(m.dice, true, false, false, false) {
		return sel
	}
	for _, path := range paths {
		if n := len(m.hunks(p, path).Hunks(3)); n > 1 && oneOf(m.dice, false, true, true) {
			return session.Selection{Hunks: []session.Hunk{{Path: path, Number: 1 + m.dice.IntN(n)}}}
		}
	}
	for range 1 + m.dice.IntN(2) {
		path := onePath(m.dice, paths)
		sel.Paths = append(sel.Paths, oneOf(m.dice, path, path, filepath.Dir(path)))
	}
	return sel
}

func (m *model) hunks(p pending, path string) *diff.File {
	before, after := m.live[path], p.after[path]
	if !before.IsFile() || !after.IsFile() || p.conflicts[path] != "" || strings.Contains(before.Data+after.Data, "\x00") {
		return diff.Compare(nil, nil)
	}
	return diff.Compare([]byte(before.Data), []byte(after.Data))
}

// picked returns what a selection names and, for a hunk, the file that has only that hunk.
func (m *model) picked(p pending, sel session.Selection) testenv.Picture {
	switch {
	case sel.Paths != nil:
		return only(p.after, sel.Paths)
	case sel.Hunks == nil:
		return maps.Clone(p.after)
	}
	path := sel.Hunks[0].Path
	file, part := m.hunks(p, path), m.live[path]
	var chosen diff.Selection
	chosen.Add(file.Hunks(3)[sel.Hunks[0].Number-1])
	part.Data = string(file.Apply(chosen))
	return testenv.Picture{path: part}
}

// addOtherEnds completes picked with the renames that a result reports. Naming one end of a rename
// takes the other too, but only where the rename is merged with what someone else did to the file.
func (a *actor) addOtherEnds(picked testenv.Picture, was pending, result *session.Result) {
	for _, c := range result.Changes {
		merged := slices.ContainsFunc(slices.Collect(maps.Keys(a.others)), func(f fact) bool { return f.path == c.OldPath })
		for _, end := range []string{c.OldPath, c.Path} {
			if _, named := picked[end]; merged && !named {
				picked[end] = was.after[end]
			}
		}
	}
}

func (m *model) commit(a *actor) {
	opts := session.CommitOptions{Selection: m.drawSelection(m.pending(a)), OnConflict: m.drawChoice(), Keep: oneOf(m.dice, false, true)}
	m.commitWith(a, opts, oneOf(m.dice, false, false, true))
}

func (m *model) commitWith(a *actor, opts session.CommitOptions, andUndo bool) {
	if a.ended {
		return
	}
	was := m.pending(a)
	picked := m.picked(was, opts.Selection)
	m.t.Logf("# commit %s %q %v %s keep=%t, of %.20q with conflicts %q", a.name, opts.Paths, opts.Hunks, opts.OnConflict, opts.Keep,
		slices.DeleteFunc(was.after.Paths(), isBulk), was.conflicts)
	for path := range picked {
		// Replacing one name of a file moves the ctime under its others, which a young run must take for an edit.
		var st unix.Stat_t
		if a.puppet != nil && m.backend == "overlay" && m.live[path].IsFile() && unix.Lstat(m.root+"/"+path, &st) == nil && st.Nlink > 1 {
			a.want = nil
		}
	}
	var result *session.Result
	var err error
	m.with(a, func(s *session.Session) error {
		result, err = s.Commit(m.ctx, opts)
		return nil
	})
	if _, ok := errors.AsType[*session.ConflictError](err); ok && len(was.conflicts) > 0 && (opts.OnConflict == session.Abort || opts.OnConflict == session.Markers) {
		m.samePending(m.pending(a), was, "a refused commit changed the session")
		return
	}
	m.must(err)
	a.ended = result.Ended
	a.addOtherEnds(picked, was, result)
	before := m.moved(a)
	contested := len(result.Conflicts) > 0
	if !contested || opts.OnConflict != session.KeepSession {
		m.traced(before, a.added, a.removed, contested && opts.OnConflict == session.Markers)
	}
	maps.Copy(a.landed, gained(before, m.live))
	maps.Copy(a.taken, gained(m.live, before))
	if !contested || opts.OnConflict == session.KeepSession {
		m.landedAsReviewed(a, before, was, picked)
	}
	if a.ended && a.want != nil {
		m.same(m.live, a.want, "run plus commit is not a direct run")
	}
	m.record(a, session.KindCommit, result.ID, before, was, andUndo)
}

// traced checks that the real files have gained and lost nothing but what is accounted for.
func (m *model) traced(before testenv.Picture, mayCome, mayGo facts, marked bool) {
	emptied := map[string]bool{}
	for f := range mayGo {
		// A directory that goes with all in it takes its mode along, whoever set that.
		emptied[f.path] = before[f.path].IsDir() && m.live[f.path].Mode == 0
	}
	went, came := gained(m.live, before), gained(before, m.live)
	for f := range went {
		// The mode of a path that is gone may have moved with its lines.
		modeMoved := strings.HasPrefix(f.text, "mode") && m.live[f.path].Mode == 0 && len(came) > 0
		if modeMoved || came.atAnyPath(f) || mayGo.atAnyPath(f) {
			continue
		}
		if !mayGo[f] && !emptied[f.path] {
			m.t.Fatalf("%q has lost %q:%s", f.path, f.text, m.live.Diff(before))
		}
	}
	for f := range came {
		if went.atAnyPath(f) || mayCome.atAnyPath(f) || isRenamedBack(f.path, before, came, went) {
			continue
		}
		// Markers show the session's side whole, with lines that the user has deleted.
		if !mayCome[f] && !marked && !strings.HasPrefix(f.text, "mode") && !m.live[f.path].IsDir() {
			m.t.Fatalf("%q has gained %q from nowhere:%s", f.path, f.text, m.live.Diff(before))
		}
	}
}

// isRenamedBack reports whether a new file has most of its lines from one that has gone. If the session deletes the
// user's new name for a file, its own version lands whole under the old one.
func isRenamedBack(path string, before testenv.Picture, came, went facts) bool {
	lines, moved := 0, 0
	for f := range came {
		if f.path != path {
			continue
		}
		if lines++; went.atAnyPath(f) {
			moved++
		}
	}
	return before[path].Mode == 0 && 2*moved >= lines
}

func (m *model) landedAsReviewed(a *actor, before testenv.Picture, was pending, picked testenv.Picture) {
	// A pick brings along the directories that it goes in.
	for _, path := range picked.Paths() {
		for dir := filepath.Dir(path); dir != "." && picked[path].Mode != 0; dir = filepath.Dir(dir) {
			if was.after[dir].IsDir() && !before[dir].IsDir() {
				picked[dir] = was.after[dir]
			}
		}
	}
	m.leadsTo(before, picked, m.live, "what landed is not what was picked")
	now := m.pending(a)
	for path, shot := range was.after {
		if got, listed := now.after[path]; shot != m.live[path] && was.conflicts[path] == "" && !shot.IsDir() && (!listed || got != shot || now.conflicts[path] != "") {
			m.t.Fatalf("%q was not picked, and is no longer pending as it was: %v %s, want %v", path, got, now.conflicts[path], shot)
		}
	}
	for path, shot := range now.after {
		if old, listed := was.after[path]; (!listed || old == m.live[path]) && !shot.IsDir() && !m.live[path].IsDir() {
			m.t.Fatalf("%q has become pending, as %v %s", path, shot, now.conflicts[path])
		}
	}
}

func (m *model) discard(a *actor) {
	independent, was, want := m.apart(a), m.pending(a), a.want
	opts := session.DiscardOptions{Selection: m.drawSelection(was), Keep: oneOf(m.dice, false, true)}
	m.t.Logf("# discard %s %q %v keep=%t, of %.20q with conflicts %q", a.name, opts.Paths, opts.Hunks, opts.Keep,
		slices.DeleteFunc(was.after.Paths(), isBulk), was.conflicts)
	var result *session.Result
	m.with(a, func(s *session.Session) (err error) {
		result, err = s.Discard(m.ctx, opts)
		return err
	})
	a.ended = result.Ended
	now, picked := m.pending(a), m.picked(was, opts.Selection)
	a.addOtherEnds(picked, was, result)
	for path, shot := range was.after {
		_, dropped := picked[path]
		got, listed := now.after[path]
		above := slices.ContainsFunc(picked.Paths(), func(p string) bool { return within(p, path) })
		switch {
		case opts.Hunks != nil && dropped:
			if len(m.hunks(now, path).Hunks(3)) != len(m.hunks(was, path).Hunks(3))-1 {
				m.t.Fatalf("%q has not lost just one hunk: %v, was %v", path, got, shot)
			}
		case dropped && listed:
			m.t.Fatalf("%q is pending after its discard, as %v %s", path, got, now.conflicts[path])
		case !listed && shot.Mode == 0 && was.conflicts[path] != "":
			// It is the user's, and was to go only with a directory that now stays.
		case !above && (got != shot || !listed && !shot.IsDir() && !m.live[path].IsDir()):
			m.t.Fatalf("%q was not discarded, and is now %v, not %v", path, got, shot)
		}
	}
	for path, shot := range now.after {
		if _, listed := was.after[path]; !listed && !shot.IsDir() && !m.live[path].IsDir() {
			m.t.Fatalf("%q has become pending, as %v %s", path, shot, now.conflicts[path])
		}
	}
	independent()
	if oneOf(m.dice, false, true) {
		m.record(a, session.KindDiscard, result.ID, m.live, was, true)
		return
	}
	m.record(a, session.KindDiscard, result.ID, m.live, was, false)
	if a.want = nil; want != nil && !a.ended {
		if a.puppet == nil {
			m.start(a)
			defer m.stop(a)
		}
		a.want = m.order(a, op{}).View
	}
}

// record notes an entry of the log, or undoes it at once and checks that all is as it was.
func (m *model) record(a *actor, kind session.Kind, id int, before testenv.Picture, was pending, undo bool) {
	if id == 0 {
		return
	} else if !undo {
		m.log = append(m.log, &logged{id: id, kind: kind, actor: a, before: before, after: m.live})
		return
	}
	m.t.Logf("# undo that")
	_, err := m.w.Undo(m.ctx, session.UndoOptions{ID: id})
	m.must(err)
	a.ended = false
	m.moved(a)
	m.same(m.live, before, "an undo did not restore the real files")
	m.samePending(m.pending(a), was, "an undo did not restore the pending changes")
}

// undo reverses any entry, whatever has happened since.
func (m *model) undo(*actor) {
	open := slices.DeleteFunc(slices.Clone(m.log), func(e *logged) bool { return e.undone })
	if len(open) == 0 {
		return
	}
	last := open[len(open)-1]
	e, choice := oneOf(m.dice, last, oneOf(m.dice, open...)), m.drawChoice()
	a, clean := e.actor, maps.Equal(m.live, e.after)
	m.t.Logf("# undo %d (%s of %s) %s", e.id, e.kind, a.name, choice)
	result, err := m.w.Undo(m.ctx, session.UndoOptions{ID: e.id, OnConflict: choice})
	if _, ok := errors.AsType[*session.ConflictError](err); ok && (choice == session.Abort || choice == session.Markers) && (a.want == nil || e != last || e.kind != session.KindCommit) {
		return
	}
	m.must(err)
	e.undone, a.ended = true, false
	if e != last || e.kind != session.KindCommit || !clean {
		a.want = nil
	}
	before := m.moved(a)
	contested := len(result.Conflicts) > 0
	if clean && !contested {
		m.same(m.live, e.before, "an undo did not restore the real files")
	}
	if !contested || choice != session.KeepSession {
		m.traced(before, gained(e.after, e.before), gained(e.before, e.after), contested && choice == session.Markers)
	}
	maps.Copy(a.added, gained(m.live, before))
	maps.Copy(a.removed, gained(before, m.live))
}
