// Package relocate rewrites the absolute paths in state files after a directory has moved. It only
// writes each new version beside its file, so that the caller can put them all in place as one.
package relocate

import (
	"errors"
	"io/fs"
	"os"
	"reflect"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Suffix ends the name of a file's new version.
const Suffix = ".moved"

// A Move describes the move of one directory, with everything below it.
type Move struct {
	From, To tree.Path
	// Copied means that the directory has other inodes now, as after a move to another filesystem.
	Copied bool
	// Files lists the state files beside which a new version has been written.
	Files []tree.Path
}

// Path returns where p is after the move.
func (m *Move) Path(p tree.Path) tree.Path {
	if p.In(m.From) {
		return m.To.Join(p.Rel(m.From))
	}
	return p
}

// Displaces reports whether the moved directory has taken the place of what was at p.
func (m *Move) Displaces(p tree.Path) bool { return p.In(m.To) && !p.In(m.From) }

// Strings moves the paths that *value holds as plain strings. File leaves those alone.
func (m *Move) Strings(value any) {
	m.rewrite(reflect.ValueOf(value), func(t reflect.Type) bool { return t == reflect.TypeFor[string]() })
}

func isPath(t reflect.Type) bool { return t == reflect.TypeFor[tree.Path]() }

// rewrite updates the paths in every part of v that gob stores. It finds paths by their type. So it
// covers any field that a stored type may gain, and leaves alone a symlink's target and a command's
// arguments, which are plain strings.
func (m *Move) rewrite(v reflect.Value, wanted func(reflect.Type) bool) {
	switch v.Kind() {
	case reflect.String:
		if wanted(v.Type()) {
			v.SetString(string(m.Path(tree.Path(v.String()))))
		}
	case reflect.Pointer:
		m.rewrite(v.Elem(), wanted)
	case reflect.Struct:
		if kept, ok := v.Addr().Interface().(*blob.Version); ok && m.Copied && kept.Entry.IsDir() {
			kept.Entry.Ino, kept.Entry.Btime = 0, 0 // or else each directory would seem to have been replaced
		}
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				m.rewrite(v.Field(i), wanted)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			m.rewrite(v.Index(i), wanted)
		}
	case reflect.Map:
		if !v.IsNil() {
			v.Set(m.rewriteMap(v, wanted))
		}
	}
}

func (m *Move) rewriteMap(old reflect.Value, wanted func(reflect.Type) bool) reflect.Value {
	rewritten := func(v reflect.Value) reflect.Value {
		settable := reflect.New(v.Type()).Elem()
		settable.Set(v)
		m.rewrite(settable, wanted)
		return settable
	}
	moved := reflect.MakeMapWithSize(old.Type(), old.Len())
	for key, value := range old.Seq2() {
		if !isPath(key.Type()) || !m.Displaces(tree.Path(key.String())) {
			moved.SetMapIndex(rewritten(key), rewritten(value))
		}
	}
	return moved
}

// File writes the new version of a state file or a log, and returns its size. adjust, unless nil, may
// change each value before its paths are moved. A file that is missing or damaged is left as it is,
// with a size of 0, for whoever needs it to report.
func File[T any](m *Move, format store.Format[T], path tree.Path, adjust func(*T)) (size int64, err error) {
	aside := string(path) + Suffix
	if err := os.Remove(aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	rewritten := format.Log(aside)
	var writeErr error
	err = format.Log(string(path)).Read(func(value T) {
		if adjust != nil {
			adjust(&value)
		}
		m.rewrite(reflect.ValueOf(&value), isPath)
		if writeErr == nil {
			writeErr = rewritten.Append(value)
		}
	})
	if errors.Is(err, store.ErrDamaged) {
		return 0, writeErr
	}
	if err = errors.Join(err, writeErr); err == nil && rewritten.Size() > 0 {
		m.Files = append(m.Files, path)
	}
	return rewritten.Size(), err
}
