package session_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// An op is one thing that a command or a user does to a tree. Whatever it writes holds Token, which
// no other op has, so that each line can be traced to its author.
type op struct {
	Verb, Path, To, Token string
	Line                  int
	Mode                  uint32
}

func (o op) String() string {
	return fmt.Sprintf("%s %q %q line=%d mode=%o %s", o.Verb, o.Path, o.To, o.Line, o.Mode, o.Token)
}

// linked begins the files that may have several names. They are replaced and never changed in
// place, since overlayfs splits a hard link when it copies one up.
const linked = "linked\n"

func lines(token string, n int) (text string) {
	for i := range n {
		text += fmt.Sprintf("%s.%d\n", token, i)
	}
	return text
}

// apply may be refused, as in a read-only directory. A direct run must then be refused alike.
func (o op) apply(top string) error {
	path, to := filepath.Join(top, o.Path), filepath.Join(top, o.To)
	switch o.Verb {
	case "edit", "save", "insert", "cut":
		return o.edit(path)
	case "write":
		return create(path, lines(o.Token, 20))
	case "empty":
		return create(path, "")
	case "binary":
		return create(path, "\x00\n"+o.Token+"\n")
	case "twins":
		return errors.Join(create(path, linked+o.Token+"\n"), os.Link(path, to))
	case "link":
		return os.Link(path, to)
	case "symlink":
		return errors.Join(os.RemoveAll(path), os.Symlink(o.Token, path))
	case "fifo":
		return errors.Join(os.RemoveAll(path), unix.Mkfifo(path, 0o644))
	case "mkdir":
		return errors.Join(os.RemoveAll(path), os.Mkdir(path, 0o755))
	case "tree", "bulk":
		err := errors.Join(os.RemoveAll(path), os.Mkdir(path, 0o755), os.Mkdir(path+"/d", 0o755),
			create(path+"/a", lines(o.Token, 20)), create(path+"/d/b", lines(o.Token+"b", 20)))
		for i := 0; o.Verb == "bulk" && i < 200 && err == nil; i++ {
			err = create(fmt.Sprintf("%s/d/bulk%d", path, i), o.Token+"\n")
		}
		return err
	case "remove":
		return os.RemoveAll(path)
	case "rename":
		return unix.Rename(path, to)
	case "chmod":
		return unix.Chmod(path, o.Mode)
	case "xattr":
		return unix.Lsetxattr(path, fmt.Sprint("user.k", o.Line%2), []byte(o.Token), 0)
	case "unxattr":
		return unix.Lremovexattr(path, fmt.Sprint("user.k", o.Line%2))
	case "touch":
		f, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		return f.Close()
	}
	panic(o.Verb)
}

func create(path, content string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

func (o op) edit(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text := slices.Collect(strings.Lines(string(data)))
	at := min(o.Line, len(text))
	switch end := min(at+1, len(text)); o.Verb {
	case "insert":
		text = slices.Insert(text, at, o.Token+"\n")
	case "cut":
		text = slices.Delete(text, at, end)
	default:
		text = slices.Replace(text, at, end, o.Token+"\n")
	}
	if data = []byte(strings.Join(text, "")); o.Verb != "save" {
		return os.WriteFile(path, data, 0o644)
	}
	if err := os.WriteFile(path+"~", data, 0o644); err != nil {
		return err
	}
	return os.Rename(path+"~", path)
}

// drawOp chooses something to do to the tree in view.
func drawOp(d dice, view testenv.Picture, token string) op {
	among := func(fits func(string, testenv.Shot) bool) string {
		paths := slices.DeleteFunc(view.Paths(), func(p string) bool { return !fits(p, view[p]) || isBulk(p) })
		if len(paths) == 0 {
			return "missing"
		}
		return onePath(d, paths)
	}
	fresh := func() string {
		return filepath.Join(among(func(_ string, s testenv.Shot) bool { return s.IsDir() }), oneOf(d, "a", "b", "d", "d.x", "n", "s p\xff"))
	}
	single := func(_ string, s testenv.Shot) bool { return s.IsFile() && !strings.HasPrefix(s.Data, linked) }
	o := op{Token: token, Verb: oneOf(d, "edit", "edit", "edit", "edit", "edit", "save", "save", "insert", "cut", "write", "write", "remove",
		"remove", "remove", "rename", "rename", "rename", "chmod", "chmod", "tree", "mkdir", "symlink", "binary", "xattr", "touch", "rare")}
	if o.Verb == "rare" {
		o.Verb = oneOf(d, "empty", "twins", "link", "fifo", "unxattr", "bulk")
	}
	switch o.Verb {
	case "edit", "save", "insert", "cut", "touch":
		o.Path, o.Line = among(single), oneOf(d, 1, 10, 19, 2)
	case "remove":
		o.Path = among(func(p string, _ testenv.Shot) bool { return p != "." })
	case "rename":
		// Renaming one name of a file onto another does nothing, unless the link has been split.
		o.Path, o.To = among(func(p string, s testenv.Shot) bool { return p != "." && !strings.HasPrefix(s.Data, linked) }), fresh()
	case "chmod", "xattr", "unxattr":
		o.Path, o.Line = among(func(p string, s testenv.Shot) bool { return single(p, s) || s.IsDir() && p != "." }), d.IntN(2)
		o.Mode = oneOf[uint32](d, 0o755, 0o700, 0o555, 0)
	case "link":
		o.Path, o.To = among(func(_ string, s testenv.Shot) bool { return strings.HasPrefix(s.Data, linked) }), fresh()
	case "twins":
		o.Path, o.To = fresh(), fresh()
	default:
		o.Path = fresh()
	}
	return o
}

// isBulk leaves out most of a large directory, which would otherwise get nearly every op.
func isBulk(path string) bool {
	return strings.Contains(path, "bulk") && !strings.HasSuffix(path, "bulk0")
}

// dice make the choices of one step from one draw, so that rapid shrinks a story by whole steps.
type dice = *rand.Rand

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// onePath mostly chooses the same path when others come or go, as they do while a story shrinks.
func onePath(d dice, paths []string) string {
	salt := fmt.Sprint(d.Uint64())
	rank := func(path string) []byte { sum := sha256.Sum256([]byte(salt + path)); return sum[:] }
	return slices.MinFunc(paths, func(a, b string) int { return bytes.Compare(rank(a), rank(b)) })
}

// develop makes a tree like a picture, in a directory that exists.
func develop(p testenv.Picture, top string) (err error) {
	paths := p.Paths()
	for _, rel := range paths[1:] {
		path := filepath.Join(top, rel)
		switch s := p[rel]; s.Mode & unix.S_IFMT {
		case unix.S_IFDIR:
			err = errors.Join(err, os.Mkdir(path, 0o700))
		case unix.S_IFREG:
			err = errors.Join(err, os.WriteFile(path, []byte(s.Data), 0o600))
		case unix.S_IFLNK:
			err = errors.Join(err, os.Symlink(s.Data, path))
		default:
			err = errors.Join(err, unix.Mkfifo(path, 0o600))
		}
	}
	for _, rel := range slices.Backward(paths) {
		path := filepath.Join(top, rel)
		for line := range strings.FieldsSeq(p[rel].Xattrs) {
			name, value, _ := strings.Cut(line, "=")
			err = errors.Join(err, unix.Setxattr(path, name, []byte(value), 0))
		}
		if p[rel].Mode&unix.S_IFMT != unix.S_IFLNK {
			err = errors.Join(err, unix.Chmod(path, p[rel].Mode&0o7777))
		}
	}
	return err
}

// opRole makes the test binary a puppet that does ops.
const opRole = "model-ops"

// A reply is what the puppet sees once it has done an op.
type reply struct {
	Refusal string
	View    testenv.Picture
	// Unreadable says why the view is not whole.
	Unreadable string
}

// obeyOp does an op and looks at the tree. An op with no verb only looks.
func obeyOp(top string, o op) (r reply) {
	if o.Verb != "" {
		r.Refusal = fmt.Sprint(o.apply(top))
	}
	var err error
	if r.View, err = testenv.Photograph(top); err != nil {
		r.Unreadable = err.Error()
	}
	return r
}
