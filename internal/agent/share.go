package agent

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Sharer keeps a session's shared files in step with the real ones.
type Sharer struct {
	State
	// Ledger is a file of the session's own.
	Ledger string
}

// A ledger remembers each file as it was last seen, to tell which side has changed since.
type ledger struct {
	// Open is set from the start of a run until its files have been carried out. At any other time
	// the head holds nothing new, whatever a rewind or a fork has put there.
	Open  bool
	Files map[tree.Path]memory
}

type memory struct {
	Head, Real mark
	// Base is the last content of a keyed file that both sides agreed on, key by key.
	Base []byte
}

type mark struct {
	Size int
	Sum  [sha256.Size]byte
}

func markOf(data []byte) mark {
	if len(data) == 0 {
		return mark{}
	}
	return mark{len(data), sha256.Sum256(data)}
}

func ledgerFormat() store.Format[ledger] { return store.Format[ledger]{Name: "shared", Version: 1} }

func (s Sharer) read() (ledger, error) {
	l, err := ledgerFormat().Read(s.Ledger)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return l, err
}

// Interrupted reports whether a run has begun and Finish has not followed.
func (s Sharer) Interrupted() bool {
	l, err := s.read()
	return err == nil && l.Open
}

// Begin gives a session that is about to run the real logins. put sets a path of its head.
func (s Sharer) Begin(head tree.Reader, put func(tree.Path, tree.Node) error) error {
	return s.pass(head, func(old version, n tree.Node) error { return put(old.path, n) })
}

// Finish carries the last of a run's logins and history out of its head, also after a crash. It
// does nothing if that was done before. No command is running.
func (s Sharer) Finish(head tree.Reader) error {
	if len(s.Files) == 0 {
		return nil
	}
	if l, err := s.read(); err != nil || !l.Open {
		return err
	}
	return s.pass(head, nil)
}

// ForkTo starts the ledger of a session forked from this one.
func (s Sharer) ForkTo(ledger string) error {
	l, err := s.read()
	if err != nil || l.Files == nil {
		return err
	}
	l.Open = false
	return ledgerFormat().Write(ledger, l)
}

// pass brings every file into step once. If inward is nil, the run is over.
func (s Sharer) pass(head tree.Reader, inward replacer) error {
	if len(s.Files) == 0 {
		return nil
	}
	lock, err := store.Lock(context.Background(), s.Ledger+".lock", nil)
	if err != nil {
		return err
	}
	defer lock.Close()
	old, err := s.read()
	if err != nil {
		return err
	}
	next := ledger{Open: inward != nil, Files: map[tree.Path]memory{}}
	var failed error
	for _, f := range s.Files {
		seen, known := old.Files[f.Path]
		var x exchange
		for range 5 {
			x = exchange{File: f, seen: seen, known: known, fresh: old.Open && known, inward: inward}
			if err = x.run(head); !errors.Is(err, tree.ErrChanged) {
				break
			}
		}
		if err == nil {
			next.Files[f.Path] = x.seen
			continue
		}
		if known {
			next.Files[f.Path] = seen
		}
		next.Open = next.Open || old.Open // so that the next Finish tries again
		failed = errors.Join(failed, fmt.Errorf("share %s: %w", f.Real, err))
	}
	if reflect.DeepEqual(old, next) {
		return failed
	}
	// Were a power loss to undo the opening, a login refreshed in this run would count as stale.
	if next.Open && !old.Open {
		return errors.Join(failed, ledgerFormat().WriteDurably(s.Ledger, next))
	}
	return errors.Join(failed, ledgerFormat().Write(s.Ledger, next))
}

// A replacer puts n in the place of a version in the head.
type replacer func(old version, n tree.Node) error

// An exchange brings one file into step.
type exchange struct {
	File
	seen  memory
	known bool
	// fresh means that a difference between the head and seen is the work of the agent.
	fresh      bool
	inward     replacer
	head, real version
}

func (x *exchange) run(head tree.Reader) (err error) {
	// The head may show the real file, so it is read first: then it is never the newer by accident.
	if x.head, err = load(head, x.Path); err != nil {
		return err
	}
	if x.real, err = load(tree.Live(), x.Real); err != nil {
		return err
	}
	if x.head.foreign() || x.real.foreign() {
		return nil
	}
	switch x.Kind {
	case Login:
		err = x.login()
	case History:
		err = x.history()
	case Keyed:
		err = x.keyed()
	}
	return err
}

func (x *exchange) toReal(data []byte, mtime int64) error {
	return x.real.replace(tree.Live(), x.real.with(data, mtime))
}

func (x *exchange) toHead(data []byte, mtime int64) error {
	return x.inward(x.head, x.head.with(data, mtime))
}

func (x *exchange) headIsNewer() bool { return x.head.Mtime >= x.real.Mtime }

// login never removes the real file: a session that wipes its home must not log the user out.
func (x *exchange) login() (err error) {
	head, real := markOf(x.head.data), markOf(x.real.data)
	headChanged, realChanged := x.fresh && head != x.seen.Head, real != x.seen.Real
	switch {
	case head == real:
	case headChanged && whole(x.head.data) && (!realChanged || x.headIsNewer()):
		real, err = head, x.toReal(x.head.data, x.head.Mtime)
	case x.inward == nil, x.fresh && !realChanged:
		return nil
	case !x.real.Exists():
		head, err = real, x.inward(x.head, tree.Node{})
	case !whole(x.real.data):
		return nil
	default:
		head, err = real, x.toHead(x.real.data, x.real.Mtime)
	}
	x.seen = memory{Head: head, Real: real}
	return err
}

// whole tells a login from one that is half written, or that a power loss filled with zeros.
func whole(data []byte) bool {
	return len(data) > 0 && data[0] != 0 && (data[0] != '{' || json.Valid(data))
}

// history goes inward only before a run, since the agent may hold the file open.
func (x *exchange) history() error {
	if !x.fresh {
		x.seen.Head = markOf(x.real.data)
		if x.inward == nil || bytes.Equal(x.head.data, x.real.data) {
			x.seen.Head = markOf(x.head.data)
			return nil
		}
		return x.toHead(x.real.data, x.real.Mtime)
	}
	head := x.head.data
	if x.inward != nil {
		head = wholeLines(head) // the rest of a line may be on its way
	}
	added := newLines(x.seen.Head, head, x.real.data)
	x.seen.Head = markOf(head)
	if len(added) == 0 {
		return nil
	}
	return x.real.extend(added)
}

func wholeLines(data []byte) []byte { return data[:bytes.LastIndexByte(data, '\n')+1] }

// newLines returns what head has gained since it was seen, and real lacks.
func newLines(seen mark, head, real []byte) (added []byte) {
	if bytes.HasPrefix(real, head) {
		return nil
	}
	if seen.Size <= len(head) && markOf(head[:seen.Size]) == seen {
		// Until the session first wrote to the file, it showed what was appended to the real one.
		same := 0
		for same < len(real) && head[same] == real[same] {
			same++
		}
		same = len(wholeLines(head[:same]))
		if added = head[max(same, seen.Size):]; bytes.HasSuffix(real[same:], added) {
			return nil // carried out just before a crash
		}
		return added
	}
	has := map[string]bool{}
	for line := range bytes.Lines(real) {
		has[string(line)] = true
	}
	for line := range bytes.Lines(head) {
		if !has[string(line)] {
			added = append(added, line...)
		}
	}
	return added
}
