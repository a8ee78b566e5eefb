package session

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An amendment changes one path of a session. Discards, rewinds, refreshes and the session's half of
// a commit or an undo are all lists of these, in order of path. Applying one twice does no harm.
type amendment struct {
	Action action
	// Record is the path and, unless the head follows the real file, its new base.
	Record base.Record
	Head   blob.Version
	// Restamp means that the base is the real version that a commit is about to put in place.
	Restamp bool
}

// action is what an amendment does to the head. Its values are stored.
type action uint8

const (
	// rebase leaves the head alone.
	rebase action = iota
	// put makes it Head.
	put
	// follow makes head and base the real version.
	follow
	// followAll does so for a directory and all below it. Each change below has its own amendment
	// too, for a back end that must copy.
	followAll
	// forget is followAll only where that takes no copy.
	forget
)

var amendmentFormat = store.Format[[]amendment]{Name: "amendments", Version: 1}

func following(a action, p tree.Path) amendment {
	return amendment{Action: a, Record: base.Record{Path: p}}
}

// unchangedDir returns the amendment that stands in for a directory which the user has removed or
// replaced. What the session has below it is then a conflict.
func unchangedDir(p tree.Path) amendment {
	dir := blob.Version{Entry: plainDir().Entry}
	return amendment{Action: put, Record: base.Of(p, dir), Head: dir}
}

// putting returns the amendment that gives a path the head and the base.
func (s *Session) putting(p tree.Path, head, from tree.Node) (amendment, error) {
	a := amendment{Action: put}
	v, err := base.Keep(s.blobs, from)
	if err == nil {
		a.Record = base.Of(p, v)
		a.Head, err = s.blobs.Keep(head)
	}
	return a, err
}

// amend applies amendments, all or nothing: once they are stored, whoever next enters the session
// finishes them.
func (s *Session) amend(ctx context.Context, amendments []amendment) error {
	if len(amendments) == 0 {
		return nil
	}
	if err := s.ledger.Sync(); err != nil {
		return err
	}
	if err := amendmentFormat.WriteDurably(string(s.dir.Join("amendments")), sortedAmendments(amendments)); err != nil {
		return err
	}
	return s.finishAmending(ctx)
}

func sortedAmendments(amendments []amendment) []amendment {
	return slices.SortedStableFunc(slices.Values(amendments), func(a, b amendment) int { return a.Record.Path.Compare(b.Record.Path) })
}

func (s *Session) finishAmending(ctx context.Context) error {
	path := string(s.dir.Join("amendments"))
	amendments, err := amendmentFormat.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := s.applyAmendments(context.WithoutCancel(ctx), amendments); err != nil {
		return err
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	return store.Sync(string(s.dir))
}

// An editor writes to a session's head: through its mounts while it runs, or else to its areas.
type editor struct {
	s       *Session
	head    tree.Reader
	mounted *tree.Root
	// dirs get their attributes last, since filling a directory changes its mtime.
	dirs []tree.Edit
	// known is a directory that the head is known to have.
	known tree.Path
	// made are the bases of directories that stand where the user now has something else.
	made []base.Record
	// vanished are the paths that follow a real one which is absent.
	vanished map[tree.Path]bool
}

func (s *Session) applyAmendments(ctx context.Context, amendments []amendment) error {
	e := &editor{s: s, vanished: map[tree.Path]bool{}, head: s.head()}
	if slices.ContainsFunc(amendments, func(a amendment) bool { return a.Action != rebase }) {
		s.meta.willWrite()
		if err := errors.Join(s.saveMetaDurably(), s.hold(ctx)); err != nil {
			return err
		}
		if s.client != nil && s.meta.Isolation == full {
			root, err := s.client.Root()
			if err != nil {
				return err
			}
			defer root.Close()
			e.mounted = &tree.Root{Real: "/", At: "/", Within: root}
			if err := s.client.Refresh(); err != nil {
				return err
			}
		}
	}
	records := make([]base.Record, 0, len(amendments))
	var forgotten []tree.Path
	for _, a := range amendments {
		if n := len(forgotten); n > 0 && a.Record.Path.In(forgotten[n-1]) {
			continue
		}
		switch record, gone, err := e.apply(a); {
		case err != nil:
			return err
		case gone:
			forgotten = append(forgotten, a.Record.Path)
		case a.Action != forget:
			records = append(records, record)
		}
		if a.Action != rebase {
			fault.Point("amending")
		}
	}
	for _, dir := range slices.Backward(e.dirs) {
		if err := e.write(dir.Path, dir.New); err != nil {
			return err
		}
	}
	if records = append(records, e.made...); len(e.dirs)+len(e.vanished) > 0 {
		if err := e.reconcile(ctx, records); err != nil {
			return err
		}
	}
	return s.setRecords(records, forgotten)
}

// reconcile fits records to what the writes have left in overlay layers. A directory that is put
// back after a deletion hides the real one, and what it hides must not pass for deleted by the
// command. A path that has left no whiteout follows the real one, and has no base any more.
func (e *editor) reconcile(ctx context.Context, records []base.Record) error {
	for i := range e.s.areas {
		a := &e.s.areas[i]
		if a.Base() != nil {
			continue
		}
		touches, err := a.Touched(ctx)
		if err != nil {
			return err
		}
		for j := range records {
			r := &records[j]
			at, touched := slices.BinarySearchFunc(touches, r.Path, func(t snapshot.Touch, p tree.Path) int { return t.Path.Compare(p) })
			if touched {
				r.Listed = r.Listed || touches[at].Covers && touches[at].Head.IsDir()
			} else if e.vanished[r.Path] && e.s.areaOf(r.Path) == a && !base.Covered(touches, r.Path) {
				r.Drop = true
			}
		}
	}
	return nil
}

// setRecords stores records durably, and drops those in the forgotten trees, which are in order.
func (s *Session) setRecords(records []base.Record, forgotten []tree.Path) error {
	if len(forgotten) > 0 {
		for _, p := range s.ledger.Paths() {
			for len(forgotten) > 0 && !p.In(forgotten[0]) && forgotten[0].Compare(p) < 0 {
				forgotten = forgotten[1:]
			}
			if len(forgotten) > 0 && p.In(forgotten[0]) {
				records = append(records, base.Record{Path: p, Drop: true})
			}
		}
	}
	if err := s.ledger.Set(records); err != nil {
		return err
	}
	if err := s.ledger.Sync(); err != nil {
		return err
	}
	s.meta.LedgerSize = s.ledger.Size()
	return s.saveMetaDurably()
}

// apply returns the path's new record or, if the area has forgotten the path, gone.
func (e *editor) apply(a amendment) (record base.Record, gone bool, err error) {
	s, p := e.s, a.Record.Path
	switch a.Action {
	case rebase:
		return a.Record, false, nil
	case put:
		return a.Record, false, e.put(p, s.blobs.Node(a.Head))
	}
	live, err := tree.Live().Stat(p)
	if err != nil {
		return record, false, err
	}
	head, err := e.head.Stat(p)
	if err != nil {
		return record, false, err
	}
	if !s.running && s.areaOf(p) != nil && (a.Action != follow || !live.IsDir() && !head.IsDir()) {
		if gone, err = s.areaOf(p).Forget(p); gone || err != nil {
			e.known = ""
			return record, gone, err
		}
	}
	if a.Action == forget {
		return record, false, nil
	}
	v, err := base.Keep(s.blobs, live)
	if err != nil {
		return record, false, err
	}
	if v.Ref.File != "" {
		live = s.blobs.Node(v) // so that head and base are one version, whatever the user does meanwhile
	}
	if record = base.Of(p, v); !live.Exists() {
		e.vanished[p] = true
	}
	record.Listed = live.IsDir() && s.ledger.Get(p).Listed
	if err = e.put(p, live); live.Kind != tree.File || v.Ref.File != "" {
		return record, false, err
	}
	// Amendments are retried until they are done, so what the user does to a file must not fail one.
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, tree.ErrChanged) {
		s.w.notify("%s stays as the session has it, since the real one cannot be copied: %v", text.Quote(s.w.show(p)), err)
		return s.ledger.Get(p), false, nil
	} else if err == nil {
		head, err = e.head.Stat(p)
		record.Same = head.Stamp()
	}
	return record, false, err
}

func (e *editor) put(p tree.Path, n tree.Node) error {
	n, _, err := e.s.veilIndex(p, n)
	if err != nil {
		return err
	}
	if n.Exists() {
		if err := e.makeDir(p.Dir()); err != nil {
			return err
		}
	}
	if e.known.In(p) {
		e.known = ""
	}
	if n.IsDir() {
		e.dirs = append(e.dirs, tree.Edit{Path: p, New: n})
		n.Perm |= 0o700
	} else {
		n.Mtime = 0 // a fresh one, so that builds in the session notice
	}
	return e.write(p, n)
}

func (e *editor) write(p tree.Path, n tree.Node) error {
	a := e.s.areaOf(p)
	if a == nil {
		return nil // a bundle or checkpoint may name what this machine cannot capture
	}
	if m, err := a.Mount(); err != nil {
		return err
	} else if e.mounted != nil && m.Layers != nil {
		return e.mounted.Put(p, n)
	}
	return a.Put(p, n)
}

// makeDir makes sure that the head has a directory at p, like the real one if there is one.
func (e *editor) makeDir(p tree.Path) error {
	if p == e.known || p == "/" {
		return nil
	}
	head, err := e.head.Stat(p)
	if err == nil && !head.IsDir() {
		if head, err = tree.Live().Stat(p); !head.IsDir() {
			// Left to be observed, the user's file would become the base, and be replaced unasked.
			if head.Exists() {
				e.made = append(e.made, unchangedDir(p).Record)
			}
			head = plainDir()
		}
		if err == nil {
			err = e.put(p, head)
		}
	}
	e.known = p
	return err
}
