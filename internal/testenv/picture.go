package testenv

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containerd/continuity/sysx"
	"golang.org/x/sys/unix"
)

// A Picture is all that a commit must get right about a tree, by relative path; "." is its top. It
// is taken with none of the product's code, so that it can judge that code.
type Picture map[string]Shot

// A Shot is one entry of a Picture. The zero Shot is absent.
type Shot struct {
	// Mode is as stat gives it.
	Mode uint32
	// Data is a file's content or a symlink's target.
	Data string
	// Xattrs has a line NAME=VALUE for each user attribute, sorted.
	Xattrs string
}

// IsDir reports whether the entry is a directory.
func (s Shot) IsDir() bool { return s.Mode&unix.S_IFMT == unix.S_IFDIR }

// IsFile reports whether the entry is a regular file.
func (s Shot) IsFile() bool { return s.Mode&unix.S_IFMT == unix.S_IFREG }

func (s Shot) String() string {
	if s.Mode == 0 {
		return "nothing"
	}
	return fmt.Sprintf("%06o %.400q %q", s.Mode, s.Data, s.Xattrs)
}

// Photograph reads a tree. What is closed to its owner is opened for as long as that takes.
func Photograph(dir string) (Picture, error) {
	p := Picture{}
	return p, p.add(dir, ".")
}

func (p Picture) add(top, rel string) (err error) {
	path := filepath.Join(top, rel)
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return &os.PathError{Op: "stat", Path: path, Err: err}
	}
	shot := Shot{Mode: st.Mode}
	defer func() { p[rel] = shot }()
	need := uint32(0o400)
	switch {
	case st.Mode&unix.S_IFMT == unix.S_IFLNK:
		shot.Data, err = os.Readlink(path)
		return err
	case shot.IsDir():
		need = 0o500
	case !shot.IsFile():
		return nil
	}
	if st.Mode&need != need && os.Geteuid() != 0 {
		if err := unix.Chmod(path, st.Mode&0o7777|need); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, unix.Chmod(path, st.Mode&0o7777)) }()
	}
	if shot.Xattrs, err = userXattrs(path); err != nil {
		return err
	}
	if shot.IsFile() {
		data, err := os.ReadFile(path)
		shot.Data = string(data)
		return err
	}
	entries, err := os.ReadDir(path)
	for _, e := range entries {
		err = errors.Join(err, p.add(top, filepath.Join(rel, e.Name())))
	}
	return err
}

func userXattrs(path string) (lines string, err error) {
	names, err := sysx.LListxattr(path)
	slices.Sort(names)
	for _, name := range names {
		if strings.HasPrefix(name, "user.") {
			value, getErr := sysx.LGetxattr(path, name)
			lines, err = lines+name+"="+string(value)+"\n", errors.Join(err, getErr)
		}
	}
	return lines, err
}

// Paths returns the paths, sorted.
func (p Picture) Paths() []string { return slices.Sorted(maps.Keys(p)) }

// Differences returns the sorted paths at which two pictures differ.
func (p Picture) Differences(q Picture) []string {
	paths := slices.DeleteFunc(slices.Concat(p.Paths(), q.Paths()), func(path string) bool { return p[path] == q[path] })
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Diff describes the first few differences from want. It is empty if there are none.
func (p Picture) Diff(want Picture) (report string) {
	paths := p.Differences(want)
	for _, path := range paths[:min(len(paths), 6)] {
		report += fmt.Sprintf("\n%q is %v\n\twant %v", path, p[path], want[path])
	}
	return report
}
