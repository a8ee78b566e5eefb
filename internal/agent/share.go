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
	// Ledger is the path of the session's own file in which the Sharer records what it has seen.
	Ledger string
}

// A ledger remembers each file as it was last seen, to tell which side has changed since.
type ledger struct {
	// Open is set from the start of a run until the run's changes have been copied to the real files. At any
	// other time nothing in the head counts as new, whatever a rewind or a fork has put there.
	Open  bool
	Files map[tree.Path]lastSeen
}

// lastSeen is what the two sides of one file held when they were last compared. Its fields are stored.
type lastSeen struct {
	Head, Real digest
	// Base is the last content of a keyed file that both sides agreed on, key by key.
	Base []byte
}

// A digest identifies a file's content. The zero digest is that of an empty or missing file. Its fields are stored.
type digest struct {
	Size int
	Sum  [sha256.Size]byte
}

func digestOf(data []byte) digest {
	if len(data) == 0 {
		return digest{}
	}
	return digest{len(data), sha256.Sum256(data)}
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
	return s.syncAll(head, func(old version, n tree.Node) error { return put(old.path, n) })
}

// Finish copies the last of a run's logins and history from its head to the real files, also after a
// crash. It does nothing if that was done before. No command may be running.
func (s Sharer) Finish(head tree.Reader) error {
	if len(s.Files) == 0 {
		return nil
	}
	if l, err := s.read(); err != nil || !l.Open {
		return err
	}
	return s.syncAll(head, nil)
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

// syncAll brings every file into step once. putInHead is nil if the run is over.
func (s Sharer) syncAll(head tree.Reader, putInHead replacer) error {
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
	next := ledger{Open: putInHead != nil, Files: map[tree.Path]lastSeen{}}
	var failed error
	for _, f := range s.Files {
		seen, known := old.Files[f.Path]
		var x fileSync
		for range 5 {
			x = fileSync{File: f, seen: seen, known: known, agentHasRun: old.Open && known, putInHead: putInHead}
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
		next.Open = next.Open || old.Open // The ledger stays open, so that the next Finish tries again.
		failed = errors.Join(failed, fmt.Errorf("share %s: %w", f.Real, err))
	}
	if reflect.DeepEqual(old, next) {
		return failed
	}
	// Setting Open must be durable. If a power loss undid it, a login refreshed in this run would count as stale.
	if next.Open && !old.Open {
		return errors.Join(failed, ledgerFormat().WriteDurably(s.Ledger, next))
	}
	return errors.Join(failed, ledgerFormat().Write(s.Ledger, next))
}

// A replacer puts n in the place of a version in the head.
type replacer func(old version, n tree.Node) error

// A fileSync brings one file into step.
type fileSync struct {
	File
	seen  lastSeen
	known bool
	// agentHasRun means that any difference between the head and seen is the work of the agent, and not
	// of a rewind or a fork.
	agentHasRun bool
	// putInHead is nil once the run is over.
	putInHead  replacer
	head, real version
}

func (x *fileSync) run(head tree.Reader) (err error) {
	// The head may show the real file, so read the head first. Then a change to the real file between the two
	// reads cannot make the head look newer.
	if x.head, err = load(head, x.Path); err != nil {
		return err
	}
	if x.real, err = load(tree.Live(), x.Real); err != nil {
		return err
	}
	if x.head.isOtherKind() || x.real.isOtherKind() {
		return nil
	}
	switch x.Kind {
	case Login:
		err = x.syncLogin()
	case History:
		err = x.syncHistory()
	case Keyed:
		err = x.syncKeyed()
	}
	return err
}

func (x *fileSync) toReal(data []byte, mtime int64) error {
	return x.real.replace(tree.Live(), x.real.with(data, mtime))
}

func (x *fileSync) toHead(data []byte, mtime int64) error {
	return x.putInHead(x.head, x.head.with(data, mtime))
}

func (x *fileSync) headIsNewer() bool { return x.head.Mtime >= x.real.Mtime }

// syncLogin copies the newer login over the older one. It never removes the real file: a session that
// wipes its home must not log the user out.
func (x *fileSync) syncLogin() (err error) {
	head, real := digestOf(x.head.data), digestOf(x.real.data)
	headChanged, realChanged := x.agentHasRun && head != x.seen.Head, real != x.seen.Real
	headWins := headChanged && (!realChanged || x.headIsNewer())
	switch {
	case head == real:
	case headWins && isCompleteLogin(x.head.data):
		real, err = head, x.toReal(x.head.data, x.head.Mtime)
	case x.putInHead == nil, x.agentHasRun && !realChanged:
		return nil
	case !x.real.Exists():
		head, err = real, x.putInHead(x.head, tree.Node{})
	case !isCompleteLogin(x.real.data):
		return nil
	default:
		head, err = real, x.toHead(x.real.data, x.real.Mtime)
	}
	x.seen = lastSeen{Head: head, Real: real}
	return err
}

// isCompleteLogin is false for a login that is empty, half written, or filled with zeros by a power loss.
func isCompleteLogin(data []byte) bool {
	if len(data) == 0 || data[0] == 0 {
		return false
	}
	return data[0] != '{' || json.Valid(data)
}

// syncHistory appends the head's new lines to the real file. It copies the real file into the head only
// before a run, since the agent may hold the file open during one.
func (x *fileSync) syncHistory() error {
	if !x.agentHasRun {
		x.seen.Head = digestOf(x.real.data)
		if x.putInHead == nil || bytes.Equal(x.head.data, x.real.data) {
			x.seen.Head = digestOf(x.head.data)
			return nil
		}
		return x.toHead(x.real.data, x.real.Mtime)
	}
	head := x.head.data
	if x.putInHead != nil {
		head = wholeLines(head) // The agent may still be writing the last line.
	}
	added := newLines(x.seen.Head, head, x.real.data)
	x.seen.Head = digestOf(head)
	if len(added) == 0 {
		return nil
	}
	return x.real.extend(added)
}

func wholeLines(data []byte) []byte { return data[:bytes.LastIndexByte(data, '\n')+1] }

// newLines returns what head has gained since it was seen, and real lacks.
func newLines(seen digest, head, real []byte) (added []byte) {
	if bytes.HasPrefix(real, head) {
		return nil
	}
	if seen.Size <= len(head) && digestOf(head[:seen.Size]) == seen {
		// Until the session first wrote to the file, the head showed what was appended to the real file. Skip those lines.
		same := 0
		for same < len(real) && head[same] == real[same] {
			same++
		}
		same = len(wholeLines(head[:same]))
		if added = head[max(same, seen.Size):]; bytes.HasSuffix(real[same:], added) {
			return nil // These lines were appended already, just before a crash.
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
