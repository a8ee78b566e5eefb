package inuse

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A pid or lock file is at most this large. A package manager's lockfile is larger.
const (
	maxLockFile  = 1024
	maxLockLines = 10
)

var (
	// dataLocks are the files by which well-known servers claim the whole directory that they are in.
	dataLocks = []string{"postmaster.pid", "mongod.lock"}
	// projectMarks show that a directory holds sources, even if a dev server has its pid file there.
	projectMarks = strings.Fields(`.git package.json go.mod Cargo.toml pyproject.toml setup.py requirements.txt Gemfile
		composer.json pom.xml build.gradle mix.exs Makefile CMakeLists.txt`)
)

// IsLockName reports whether a name is that of a pid or lock file.
func IsLockName(name string) bool {
	name = strings.ToLower(name)
	return name == "pid" || name == "lock" || slices.ContainsFunc(
		[]string{".pid", ".lock", ".lck", "-lock", ".parentlock", "singletonlock"},
		func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// Owner returns the live process that the real pid or lock file at p names, or that has it locked.
func (u *Uses) Owner(p tree.Path) (Process, bool) {
	n, err := tree.Live().Stat(p)
	if err != nil || !n.Exists() || !HoldsNoData(&n) {
		return 0, false
	}
	named := namedProcess(n)
	if owner, ok := u.ownerInContainer(p, n.Entry, named); ok {
		return owner, true
	}
	if named > 1 && named.mayHaveWritten(n.Entry) {
		return named, true
	}
	for _, use := range u.Files[Inode{n.Dev, n.Ino}] {
		if use.Locked {
			return use.Process, true
		}
	}
	return 0, false
}

// HoldsNoData reports whether a version of a pid or lock file is absent, empty or a process's number.
func HoldsNoData(n *tree.Node) bool {
	empty := n.Kind == tree.File && n.Size == 0
	if !n.Exists() || empty {
		return true
	}
	return n.Size <= maxLockFile && namedProcess(*n) > 0
}

// namedProcess reads the number on a file's first line, or at the end of a symlink, as browsers have it.
func namedProcess(n tree.Node) Process {
	text := n.Target[strings.LastIndexAny(n.Target, "-+:")+1:]
	if n.Kind == tree.File {
		data, _ := n.Bytes()
		if bytes.Count(data, []byte("\n")) > maxLockLines {
			return 0
		}
		text, _, _ = strings.Cut(string(data), "\n")
	}
	id, _ := strconv.Atoi(strings.TrimSpace(text))
	return Process(id)
}

// KnownServer returns the well-known server, if one is running, whose data directory is dir. It needs
// no scan, and so also finds a server whose process this user cannot inspect.
func (u *Uses) KnownServer(dir tree.Path) (Process, bool) {
	for _, name := range dataLocks {
		if p, ok := u.Owner(dir.Join(name)); ok && !u.servesAnother(p, dir) {
			return p, true
		}
	}
	return 0, false
}

// WithDataLock returns those of the directories that have a file by which KnownServer could know a server. Most have
// none, and this finds that out cheaply.
func WithDataLock(dirs []tree.Path) []tree.Path { return disk.DirsHolding(dirs, dataLocks) }

// servesAnother reports whether the server p uses a directory other than dir. That happens when dir is
// a copy of a data directory, pid file included.
func (u *Uses) servesAnother(p Process, dir tree.Path) bool {
	work, known := p.realPath("cwd")
	return known && work != dir && slices.ContainsFunc(dataLocks, func(name string) bool {
		owner, _ := u.Owner(work.Join(name))
		return owner == p
	})
}

// Occupants returns, for each directory, the processes that are in it or hold a file below it.
func (u *Uses) Occupants() map[tree.Path][]Process {
	occupants := map[tree.Path][]Process{}
	add := func(dir tree.Path, p Process) {
		for ; dir != "/" && !slices.Contains(occupants[dir], p); dir = dir.Dir() {
			occupants[dir] = append(occupants[dir], p)
		}
	}
	for p, dir := range u.WorkDirs {
		add(dir, p)
	}
	for _, uses := range u.Files {
		for _, use := range uses {
			if use.Path != "" {
				add(use.Path.Dir(), use.Process)
			}
		}
	}
	return occupants
}

// Server returns the one among candidates that has a pid or lock file in dir, unless dir is a project
// or is shared as /tmp is.
func (u *Uses) Server(dir tree.Path, candidates []Process) (Process, bool) {
	if info, err := os.Lstat(string(dir)); err != nil || info.Mode()&os.ModeSticky != 0 {
		return 0, false
	}
	names, _ := tree.Live().List(dir)
	if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(projectMarks, name) }) {
		return 0, false
	}
	for _, name := range names {
		if !IsLockName(name) {
			continue
		}
		if p, ok := u.Owner(dir.Join(name)); ok && slices.Contains(candidates, p) {
			return p, true
		}
	}
	return 0, false
}
