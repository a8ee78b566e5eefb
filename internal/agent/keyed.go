package agent

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A keyClass says what becomes of a session's change to a key.
type keyClass uint8

const (
	// An unlisted key is one that the preset does not know. It might hold a command, so it stays in the session.
	unlisted keyClass = iota
	// A shared key is copied to the real file without review.
	shared
	// A change to a reviewed key reaches the real file only by a commit.
	reviewed
	// A nested key holds keys of several classes.
	nested
)

func (f File) classify(path []string) keyClass {
	found := unlisted
	for i, pattern := range slices.Concat(f.ReviewedKeys, f.SharedKeys) {
		parts := strings.Split(pattern, ".")
		switch {
		case len(parts) < len(path) || !slices.EqualFunc(parts[:len(path)], path, Match):
		case len(parts) > len(path):
			found = nested
		case i < len(f.ReviewedKeys):
			return reviewed
		case found == unlisted:
			found = shared
		}
	}
	return found
}

// sides holds the three versions of one value. A version that is missing is nil.
type sides struct{ base, head, real json.RawMessage }

// walk returns v with each key below it replaced by what visit makes of it.
func (f File) walk(path []string, v sides, visit func(keyClass, sides) sides) sides {
	c := nested
	if len(path) > 0 {
		c = f.classify(path)
	}
	if c != nested {
		return visit(c, v)
	}
	base, baseOK := parseObject(v.base)
	head, headOK := parseObject(v.head)
	real, realOK := parseObject(v.real)
	if !baseOK || !headOK || !realOK {
		return visit(reviewed, v)
	}
	for _, key := range keysOf(head, real, base) {
		old := sides{base.values[key], head.values[key], real.values[key]}
		next := f.walk(append(slices.Clip(path), key), old, visit)
		update := func(whole *json.RawMessage, o *object, old, next json.RawMessage) {
			if !bytes.Equal(old, next) {
				o.set(key, next)
				*whole = json.RawMessage{} // Empty but not nil means changed. The object is encoded once, below.
			}
		}
		update(&v.base, &base, old.base, next.base)
		update(&v.head, &head, old.head, next.head)
		update(&v.real, &real, old.real, next.real)
	}
	for whole, o := range map[*json.RawMessage]object{&v.base: base, &v.head: head, &v.real: real} {
		if *whole != nil && len(*whole) == 0 {
			*whole = o.encode()
		}
	}
	return v
}

// isObjectOrAbsent reports whether a version is absent or a complete JSON object.
func isObjectOrAbsent(v version) bool {
	_, ok := parseObject(v.data)
	return !v.Exists() || (ok && len(v.data) > 0)
}

// syncKeyed brings a keyed file into step, key by key.
func (x *fileSync) syncKeyed() error {
	if !isObjectOrAbsent(x.real) {
		return nil
	}
	if !x.known {
		x.seen.Base = x.real.data
	}
	// If the session removed the file, or left something other than a JSON object, that is an ordinary change.
	removed := !x.head.Exists() && len(x.seen.Base) > 0
	if removed || !isObjectOrAbsent(x.head) {
		return nil
	}
	next := x.walk(nil, sides{x.seen.Base, x.head.data, x.real.data}, x.syncKey)
	if !bytes.Equal(next.real, x.real.data) {
		if err := x.toReal(formatLike(next.real, x.real.data), time.Now().UnixNano()); err != nil {
			return err
		}
	}
	if !bytes.Equal(next.head, x.head.data) {
		if err := x.toHead(formatLike(next.head, x.head.data), x.head.Mtime); err != nil {
			return err
		}
	}
	x.seen.Base = next.base
	return nil
}

// syncKey brings one key into step, and returns its new versions.
func (x *fileSync) syncKey(c keyClass, v sides) sides {
	same := sameValue
	if c == reviewed {
		same = sameSetting
	}
	headChanged, realChanged := !same(v.head, v.base), !same(v.real, v.base)
	agentSetIt := x.agentHasRun && headChanged && v.head != nil
	headWins := agentSetIt && (!realChanged || x.headIsNewer())
	realWins := realChanged || !x.agentHasRun
	switch {
	case same(v.head, v.real):
		v.base = v.real
	case c == shared && headWins:
		v.base, v.real = v.head, v.head
	case x.putInHead == nil:
	// The run is over, so the head is left as it is.
	case !headChanged || (c == shared && realWins):
		v.base, v.head = v.real, v.real
	}
	return v
}

// Pending returns a session's change to the reviewed keys of a keyed file, as an edit of the real file.
// The edit's Old and New are equal if no such key has changed. Pending returns false for any other path,
// and for a file that is not a JSON object on both sides.
func (s Sharer) Pending(p tree.Path, head tree.Reader) (edit tree.Edit, ok bool, err error) {
	f := s.file(p)
	if f == nil || f.Kind != Keyed {
		return edit, false, nil
	}
	l, err := s.read()
	if err != nil {
		return edit, false, err
	}
	own, ownErr := load(head, p)
	real, realErr := load(tree.Live(), p)
	seen, known := l.Files[p]
	// If the file cannot be read here, the ordinary comparison meets the same error and reports it.
	if ownErr != nil || realErr != nil {
		return edit, false, nil
	}
	if !known || !own.Exists() {
		return edit, false, nil
	}
	if !isObjectOrAbsent(own) || !isObjectOrAbsent(real) {
		return edit, false, nil
	}
	// with returns the real file with one side's values for the pending keys.
	with := func(side func(sides) json.RawMessage) tree.Node {
		got := f.walk(nil, sides{seen.Base, own.data, real.data}, func(c keyClass, v sides) sides {
			pending := c == reviewed && !sameSetting(v.head, v.base) && !sameSetting(v.head, v.real)
			if pending && !sameSetting(side(v), v.real) {
				v.real = side(v)
			}
			return v
		})
		if !real.Exists() && got.real == nil {
			return tree.Node{}
		} else if !real.Exists() {
			return tree.Node{Entry: own.Entry}.WithBytes(formatLike(got.real, nil))
		}
		return tree.Node{Entry: real.Entry}.WithBytes(formatLike(got.real, real.data))
	}
	return tree.Edit{
		Path: p,
		Old:  with(func(v sides) json.RawMessage { return v.base }),
		New:  with(func(v sides) json.RawMessage { return v.head }),
	}, true, nil
}
