package agent

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A class says what becomes of a session's change to a key.
type class uint8

const (
	// A key that the preset does not know might hold a command, so it stays in the session.
	unlisted class = iota
	shared
	reviewed
	// A nested key holds keys of several classes.
	nested
)

func (f File) classify(path []string) class {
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

// sides are the versions of one value. A missing one is nil.
type sides struct{ base, head, real json.RawMessage }

// walk returns v with each key below it replaced by what visit makes of it.
func (f File) walk(path []string, v sides, visit func(class, sides) sides) sides {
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
				*whole = json.RawMessage{} // encoded below, once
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

// readable reports whether a version is absent or a whole object.
func readable(v version) bool {
	_, ok := parseObject(v.data)
	return !v.Exists() || ok && len(v.data) > 0
}

func (x *exchange) keyed() error {
	if !readable(x.real) {
		return nil
	}
	if !x.known {
		x.seen.Base = x.real.data
	}
	// A file that the session removed or spoilt is an ordinary change.
	if !readable(x.head) || !x.head.Exists() && len(x.seen.Base) > 0 {
		return nil
	}
	next := x.walk(nil, sides{x.seen.Base, x.head.data, x.real.data}, x.settle)
	if !bytes.Equal(next.real, x.real.data) {
		if err := x.toReal(layOut(next.real, x.real.data), time.Now().UnixNano()); err != nil {
			return err
		}
	}
	if !bytes.Equal(next.head, x.head.data) {
		if err := x.toHead(layOut(next.head, x.head.data), x.head.Mtime); err != nil {
			return err
		}
	}
	x.seen.Base = next.base
	return nil
}

// settle brings one key into step.
func (x *exchange) settle(c class, v sides) sides {
	same := sameValue
	if c == reviewed {
		same = sameSetting
	}
	headChanged, realChanged := !same(v.head, v.base), !same(v.real, v.base)
	switch {
	case same(v.head, v.real):
		v.base = v.real
	case c == shared && x.fresh && headChanged && v.head != nil && (!realChanged || x.headIsNewer()):
		v.base, v.real = v.head, v.head
	case x.inward == nil:
	case !headChanged || c == shared && (realChanged || !x.fresh):
		v.base, v.head = v.real, v.real
	}
	return v
}

// Pending returns a session's change to a keyed file as an edit of the real one, with the reviewed
// keys alone: before and after are equal if there is none. It returns false for any other path, and
// for a file that is not a JSON object on both sides.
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
	// Whatever stops the file from being read here, the ordinary comparison meets and reports.
	if ownErr != nil || realErr != nil || !known || !own.Exists() || !readable(own) || !readable(real) {
		return edit, false, nil
	}
	// Each walk leaves in real the real file with one side's values for the pending keys.
	with := func(side func(sides) json.RawMessage) tree.Node {
		got := f.walk(nil, sides{seen.Base, own.data, real.data}, func(c class, v sides) sides {
			if c == reviewed && !sameSetting(v.head, v.base) && !sameSetting(v.head, v.real) && !sameSetting(side(v), v.real) {
				v.real = side(v)
			}
			return v
		})
		if !real.Exists() && got.real == nil {
			return tree.Node{}
		} else if !real.Exists() {
			return tree.Node{Entry: own.Entry}.WithBytes(layOut(got.real, nil))
		}
		return tree.Node{Entry: real.Entry}.WithBytes(layOut(got.real, real.data))
	}
	return tree.Edit{
		Path: p,
		Old:  with(func(v sides) json.RawMessage { return v.base }),
		New:  with(func(v sides) json.RawMessage { return v.head }),
	}, true, nil
}
