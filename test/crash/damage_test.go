//go:build faults

package crash_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
)

// used makes a world with every kind of state file, and lists those. They are known by their place
// in the list, since many have random names.
func used(t *testing.T, at site) (w *world, start testenv.Picture, paths []string) {
	w = at.world(t)
	w.run("s", edits)
	w.user(`sed -i 's/^15$/fifteen/' text`)
	start = w.files()
	w.do("checkpoint", "commit part", "gc")
	must(t, filepath.WalkDir(w.state, func(path string, d fs.DirEntry, err error) error {
		if d.Name() == "reserve" {
			return fs.SkipDir // its files are never read
		}
		// A layer's files are the command's own, and nothing tells their damage from its edits.
		if slices.Contains([]string{"upper", "work", "head", "base"}, d.Name()) {
			paths = append(paths, path)
			return fs.SkipDir
		} else if !d.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	w.run("other", "echo other >other")
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return w, start, paths
}

func TestDamagedState(t *testing.T) {
	harms := map[string]func(path string, info fs.FileInfo) error{
		"delete": func(path string, _ fs.FileInfo) error { return testenv.Remove(path) },
		"halve":  func(path string, info fs.FileInfo) error { return os.Truncate(path, info.Size()/2) },
	}
	for _, backend := range []string{"overlay", "copy"} {
		t.Run(backend, func(t *testing.T) {
			at, cases := plainSite(t, backend), 0
			_, _, all := used(t, at)
			for i, name := range all {
				for _, harm := range slices.Sorted(maps.Keys(harms)) {
					info, err := os.Lstat(name)
					if must(t, err); harm == "halve" && (!info.Mode().IsRegular() || info.Size() == 0) {
						continue
					} else if backend == "copy" && !strings.Contains(name, ".copy/") && os.Getenv("WOULDBE_TEST_LONG") == "" {
						continue
					}
					cases++
					t.Run(harm, func(t *testing.T) {
						w, start, paths := used(t, at)
						path := paths[min(i, len(paths)-1)]
						if backend == "copy" && strings.Contains(name, ".copy/") {
							path = paths[slices.IndexFunc(paths, func(p string) bool { return strings.HasSuffix(p, ".copy/"+filepath.Base(name)) })]
						}
						w.survive(start, path, harms[harm])
					})
				}
			}
			t.Logf("%d cases", cases)
		})
	}
}

func (w *world) survive(start testenv.Picture, path string, harm func(string, fs.FileInfo) error) {
	t := w.t
	t.Log(strings.TrimPrefix(path, w.state))
	files := w.files()
	was, _, err := w.pending(w.open(), "s")
	must(t, err)
	info, err := os.Lstat(path)
	must(t, err)
	if err := harm(path, info); err != nil && info.Mode().IsRegular() {
		t.Fatal(err)
	}
	named := func(verb string, err error) {
		t.Helper()
		_, conflict := errors.AsType[*session.ConflictError](err)
		if err != nil && !conflict && !errors.Is(err, session.ErrNotFound) && (!strings.Contains(err.Error(), w.state) || session.Hint(err) == "") {
			t.Errorf("%s does not name the damage and a next step: %v (%s)", verb, err, session.Hint(err))
		}
	}
	ws := w.open()
	_, err = ws.List(t.Context())
	must(t, err)
	_, err = ws.Log()
	must(t, err)
	// A lost base may turn a change into a conflict, and nothing worse.
	now, _, err := w.pending(ws, "s")
	named("status", err)
	for _, p := range now.Differences(was) {
		if err == nil && !strings.Contains(now[p].Data, "you ") {
			t.Errorf("%s is pending as %v, and was %v", p, now[p], was[p])
		}
	}
	named("rewind", w.try("rewind saved"))
	err = w.try("undo")
	if named("undo", err); err == nil {
		files = start
	}
	if err := w.try("discard"); !errors.Is(err, session.ErrNotFound) {
		must(t, err)
	}
	w.do("commit -s other", "undo", "commit -s other", "gc all")
	w.user("rm other")
	if diff := w.files().Diff(files); diff != "" {
		t.Errorf("real files were harmed:%s", diff)
	}
	if names, err := ws.Names(); err != nil || len(names) > 0 {
		t.Errorf("sessions are left: %q %v", names, err)
	}
}
