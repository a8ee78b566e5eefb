package session_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A model is what the test knows of one workspace.
type model struct {
	t                  rapid.TB
	ctx                context.Context
	top, root, backend string
	w                  *session.Workspace
	live               testenv.Picture
	actors             []*actor
	log                []*logged
	dice               dice
	serial, steps      int
}

// An actor is what the test knows of one session.
type actor struct {
	name   string
	ended  bool
	puppet *puppet
	// want is the tree that a direct run would have left. It is nil once anyone else has changed
	// the real files.
	want testenv.Picture
	// added and removed are what the session may bring to the real files, and take from them.
	added, removed facts
	// landed is what its commits have brought, and taken what they have taken.
	landed, taken facts
	// others is what anyone else has brought or taken.
	others      facts
	checkpoints []checkpoint
}

type checkpoint struct {
	name       string
	want, live testenv.Picture
	pending    pending
}

type logged struct {
	id            int
	kind          session.Kind
	actor         *actor
	before, after testenv.Picture
	undone        bool
}

// A fact is one line, attribute or mode of one path.
type fact struct{ path, text string }

type facts map[fact]bool

func factsOf(p testenv.Picture) facts {
	all := facts{}
	for path, s := range p {
		all[fact{path, fmt.Sprintf("mode %o", s.Mode)}] = true
		for line := range strings.FieldsSeq(s.Data + "\n" + s.Xattrs) {
			// Markers are the product's own words.
			if strings.ContainsAny(line, "0123456789") && !strings.HasPrefix(line, "s") {
				all[fact{path, line}] = true
			}
		}
	}
	return all
}

// atAnyPath reports whether some path has the line or attribute of f. A commit merges across renames,
// so what one side did under one name can land under another. Modes are not unique, and never match.
func (all facts) atAnyPath(f fact) bool {
	for other := range all {
		if other.text == f.text && !strings.HasPrefix(f.text, "mode") {
			return true
		}
	}
	return false
}

// gained returns the facts that after has and before has not.
func gained(before, after testenv.Picture) facts {
	old, all := factsOf(before), factsOf(after)
	maps.DeleteFunc(all, func(f fact, _ bool) bool { return old[f] })
	return all
}

func newModel(t *rapid.T, top, backend string) *model {
	m := &model{t: t, ctx: context.Background(), top: top, root: top + "/ws", backend: backend}
	t.Cleanup(m.close)
	m.must(errors.Join(os.MkdirAll(m.root, 0o755), os.Mkdir(top+"/state", 0o700)))
	for _, o := range []op{{Verb: "write", Path: "a"}, {Verb: "tree", Path: "d"}, {Verb: "binary", Path: "b"}, {Verb: "twins", Path: "d/h", To: "h"}} {
		o.Token = m.name("t")
		m.must(o.apply(m.root))
	}
	m.live = m.photograph(m.root)
	var err error
	m.w, err = session.Open(m.ctx, session.Options{Dir: m.root, State: top + "/state", Notify: func(line string) { t.Logf("# notice: %s", line) }})
	m.must(err)
	return m
}

// close checks that nothing is left once every session has ended and the log is collected.
func (m *model) close() {
	for _, a := range m.living() {
		m.stop(a)
		m.with(a, func(s *session.Session) error { return s.Drop(m.ctx) })
	}
	_, err := m.w.GC(m.ctx, true)
	m.must(err)
	for path := range m.photograph(m.top + "/state") {
		if parent := "/" + path[:max(0, strings.LastIndex(path, "/"))]; !m.t.Failed() &&
			slices.ContainsFunc([]string{"/areas", "/sessions", "/log", "/names", "/pending"}, func(dir string) bool { return strings.HasSuffix(parent, dir) }) {
			m.t.Fatalf("%s has leaked", path)
		}
	}
	m.must(testenv.Remove(m.top))
}

func (m *model) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatalf("%v", err)
	}
}

func (m *model) same(got, want testenv.Picture, what string) {
	m.t.Helper()
	if diff := got.Diff(want); diff != "" {
		m.t.Fatalf("%s:%s", what, diff)
	}
}

func (m *model) name(prefix string) string {
	m.serial++
	return fmt.Sprint(prefix, m.serial)
}

func (m *model) photograph(dir string) testenv.Picture {
	p, err := testenv.Photograph(dir)
	m.must(err)
	return p
}

func (m *model) living() []*actor {
	return slices.DeleteFunc(slices.Clone(m.actors), func(a *actor) bool { return a.ended })
}

// with opens the session anew, as each invocation of the command does.
func (m *model) with(a *actor, use func(*session.Session) error) {
	m.t.Helper()
	s, err := m.w.Session(a.name)
	m.must(err)
	defer func() { m.must(s.Close()) }()
	m.must(use(s))
}

// moved takes in a change to the real files. by is the session that made it, or nil.
func (m *model) moved(by *actor) (before testenv.Picture) {
	before, m.live = m.live, m.photograph(m.root)
	if maps.Equal(before, m.live) && by != nil {
		return before
	}
	for _, a := range m.actors {
		if a != by {
			a.want = nil
			maps.Copy(a.others, gained(before, m.live))
			maps.Copy(a.others, gained(m.live, before))
		}
		// The watcher would otherwise change the view between a look and the op that is drawn from it.
		if a.puppet != nil && time.Since(a.puppet.began) > 200*time.Millisecond && m.backend == "overlay" {
			time.Sleep(100 * time.Millisecond)
		}
	}
	return before
}

// pending is a review: what a commit would put at each path that it lists.
type pending struct {
	after     testenv.Picture
	conflicts map[string]string
}

func (m *model) pending(a *actor) pending {
	p := pending{testenv.Picture{}, map[string]string{}}
	if a.ended {
		return p
	}
	m.with(a, func(s *session.Session) error {
		r, err := s.Review(m.ctx)
		if err != nil {
			return err
		}
		for _, c := range r.WithoutRenames().Changes {
			if strings.HasPrefix(c.Path, "/") {
				return fmt.Errorf("%s, outside the workspace, is pending as %v, from %v: %s", c.Path, m.shot(c.After()), m.shot(c.Before()), c.Conflict)
			}
			if p.after[c.Path] = m.shot(c.After()); c.Conflict != "" {
				p.conflicts[c.Path] = c.Conflict
			}
		}
		return nil
	})
	return p
}

func (m *model) shot(n tree.Node) testenv.Shot {
	bits := map[tree.Kind]uint32{tree.File: unix.S_IFREG, tree.Directory: unix.S_IFDIR, tree.Symlink: unix.S_IFLNK, tree.Fifo: unix.S_IFIFO}
	s := testenv.Shot{Mode: bits[n.Kind] | n.Perm, Data: n.Target}
	if n.Kind == tree.File {
		data, err := n.Bytes()
		m.must(err)
		s.Data = string(data)
	}
	for name, value := range n.Xattrs.All {
		s.Xattrs += name + "=" + value + "\n"
	}
	return s
}

func (m *model) samePending(got, want pending, what string) {
	m.t.Helper()
	m.same(got.after, want.after, what)
	for _, list := range [][2]pending{{got, want}, {want, got}} {
		for path := range list[0].after {
			if _, ok := list[1].after[path]; !ok || (got.conflicts[path] == "") != (want.conflicts[path] == "") {
				m.t.Fatalf("%s: %q differs: got %q %q, want %q %q", what, path, got.after.Paths(), got.conflicts, want.after.Paths(), want.conflicts)
			}
		}
	}
}

func within(path, dir string) bool {
	return dir == "." || path == dir || strings.HasPrefix(path, dir+"/")
}

// leadsTo checks that the listed changes turn one tree into another. A directory that comes or goes
// with what is listed below it needs no line of its own.
func (m *model) leadsTo(from, listed, to testenv.Picture, what string) {
	m.t.Helper()
	got := maps.Clone(from)
	maps.Copy(got, listed)
	for _, path := range got.Differences(to) {
		_, named := listed[path]
		implied := got[path].IsDir() && to[path].Mode == 0 || to[path].IsDir() && got[path].Mode == 0
		if !named && implied && slices.ContainsFunc(listed.Paths(), func(p string) bool { return within(p, path) }) {
			got[path] = to[path]
		}
	}
	m.same(got, to, what)
}

func (m *model) start(a *actor) {
	var err error
	a.puppet, err = startPuppet(m.ctx, m.w, a.name, opRole)
	m.must(err)
}

func (m *model) stop(a *actor) {
	if p := a.puppet; p != nil {
		a.puppet = nil
		m.must(p.stop())
	}
}

func (m *model) order(a *actor, o op) (r reply) {
	if err := a.puppet.ask(o, &r); err != nil {
		m.stop(a)
		m.must(err)
	}
	// Until the workspace is watched, an overlay keeps entries that the user has removed.
	if r.Unreadable != "" && (a.want != nil || m.backend != "overlay") {
		m.t.Fatalf("in %s: %s", a.name, r.Unreadable)
	}
	return r
}

// direct returns what an op makes of a plain tree.
func (m *model) direct(from testenv.Picture, o op) testenv.Picture {
	dir := m.top + "/direct"
	m.must(os.Mkdir(dir, 0o700))
	defer func() { m.must(testenv.Remove(dir)) }()
	m.must(develop(from, dir))
	_ = o.apply(dir) // a refusal shows in the tree
	return m.photograph(dir)
}
