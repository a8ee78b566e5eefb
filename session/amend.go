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
	if err := checkRoomForAmendments(s, amendments); err != nil {
		return err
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
	if records = slices.Concat(e.cleared, records, e.made); len(e.dirs)+len(e.vanished) > 0 {
		if err := e.reconcile(ctx, records); err != nil {
			return err
		}
	}
	return s.setRecords(records, forgotten)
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
