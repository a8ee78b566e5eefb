package layout

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A user namespace maps one user and one group. An entry with any other owner or group is called
// foreign. Overlayfs cannot copy up a foreign entry, or anything below a foreign directory, so such
// entries are copied before the command starts.
const (
	// foreignSample is how many entries at the top of a capture are checked at every start.
	foreignSample = 500
	// If one of those entries is foreign, the search goes on within these limits.
	maxForeignEntries = 100_000
	maxForeignFile    = 32 << 20
	maxForeignTotal   = 256 << 20
)

type user struct {
	uid, gid uint32
	// hasOtherGroups means that the user is in supplementary groups.
	hasOtherGroups bool
}

func currentUser() user {
	gid := os.Getegid()
	groups, err := os.Getgroups()
	hasOtherGroups := err != nil || slices.ContainsFunc(groups, func(g int) bool { return g != gid })
	return user{uint32(os.Geteuid()), uint32(gid), hasOtherGroups}
}

func (u user) isForeign(st *unix.Stat_t) bool {
	return u.uid != 0 && (st.Uid != u.uid || st.Gid != u.gid)
}

func (u user) mayChange(path string, st *unix.Stat_t) bool {
	return st.Uid == u.uid || unix.Access(path, unix.R_OK|unix.W_OK) == nil
}

// copyForeign plans copies of the foreign entries in a capture that the user can write, so that the
// command can write them too.
func (p *planner) copyForeign(c Capture) error {
	m := p.overlayOf(c.Path)
	if m == nil || p.user.uid == 0 {
		return nil
	}
	deepest := c.Path
	if c.Path == p.workspace {
		deepest = p.Dir
	}
	// A directory that the upper layer has needs no copy-up.
	for dir := deepest; dir != m.Path; dir = filepath.Dir(dir) {
		var st unix.Stat_t
		if unix.Lstat(dir, &st) != nil || !p.user.isForeign(&st) {
			continue
		}
		at, err := c.Layers.MountpointAt(dir)
		if err != nil {
			return err
		}
		if !at.Covered {
			p.mirrors = append(p.mirrors, Capture{Path: dir, Layers: c.Layers})
			break
		}
	}
	var st unix.Stat_t
	if m.Source == "" || unix.Lstat(c.Path, &st) != nil || st.Mode&unix.S_ISVTX != 0 {
		return nil
	}
	mayHoldForeign := p.user.isForeign(&st) || (c.Path == p.workspace && p.user.hasOtherGroups)
	if mayHoldForeign {
		s := &foreignSearch{planner: p, mount: m, listed: map[string]bool{".": true}, bytesLeft: maxForeignTotal}
		s.found = p.SearchAll && c.Path == p.workspace
		for _, earlier := range m.Copies {
			s.listed[earlier.Name] = true
		}
		s.run(c.Path)
	}
	return nil
}

// FindForeign returns a file or directory below dir that the user can write and overlayfs cannot
// copy up, or "". It looks at no more entries than a plan would.
func FindForeign(ctx context.Context, dir string) string {
	u, seen := currentUser(), 0
	for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
		entries, _ := os.ReadDir(queue[0]) // What cannot be listed cannot be copied either.
		for _, entry := range entries {
			if seen++; seen > maxForeignEntries || ctx.Err() != nil {
				return ""
			}
			path := filepath.Join(queue[0], entry.Name())
			var st unix.Stat_t
			isFileOrDir := entry.IsDir() || entry.Type().IsRegular()
			foreign := isFileOrDir && unix.Lstat(path, &st) == nil && u.isForeign(&st)
			if foreign && u.mayChange(path, &st) {
				return path
			} else if entry.IsDir() {
				queue = append(queue, path)
			}
		}
	}
	return ""
}

type foreignSearch struct {
	*planner
	mount     *wire.Mount
	listed    map[string]bool
	found     bool
	bytesLeft int64
}

// run searches breadth first, so that the limits cut off the deepest entries.
func (s *foreignSearch) run(top string) {
	seen := 0
	for queue := []string{strings.TrimPrefix(top, s.mount.Path)}; len(queue) > 0; queue = queue[1:] {
		dir, err := os.Open(filepath.Join(s.mount.Source, queue[0]))
		if err != nil {
			continue
		}
		for err == nil {
			var names []string
			names, err = dir.Readdirnames(foreignSample)
			for _, name := range names {
				seen++
				sampleIsClean := seen > foreignSample && !s.found
				if sampleIsClean || seen > maxForeignEntries {
					if s.found {
						s.addGap(top, "some of it has another owner or group, and only %d entries are searched for those", maxForeignEntries)
					} else if top == s.workspace {
						s.Unsearched = top
					}
					dir.Close()
					return
				}
				if rel := strings.TrimPrefix(filepath.Join(queue[0], name), "/"); s.visit(rel) {
					queue = append(queue, rel)
				}
			}
		}
		dir.Close()
	}
}

// visit lists an entry if it needs a copy, and reports whether it is a directory to search.
func (s *foreignSearch) visit(rel string) bool {
	source, path := filepath.Join(s.mount.Source, rel), filepath.Join(s.mount.Path, rel)
	var st unix.Stat_t
	layers, claimed := s.claims[path]
	providedOtherwise := claimed && layers == nil
	if providedOtherwise || unix.Lstat(source, &st) != nil {
		return false
	}
	kind := st.Mode & unix.S_IFMT
	// Once a foreign entry has been found, every directory is copied too.
	wantsCopy := s.user.isForeign(&st) || (s.found && kind == unix.S_IFDIR)
	canCopy := kind == unix.S_IFDIR || kind == unix.S_IFREG || kind == unix.S_IFLNK
	switch {
	case !wantsCopy || !canCopy:
	case kind != unix.S_IFLNK && !s.user.mayChange(source, &st):
	case kind == unix.S_IFREG && st.Size > min(maxForeignFile, s.bytesLeft):
		s.found = true
		s.addGap(path, "it has another owner or group, and is too large to copy")
	default:
		s.found = true
		s.bytesLeft -= st.Size
		s.list(rel)
	}
	return kind == unix.S_IFDIR
}

func (s *foreignSearch) list(rel string) {
	if s.listed[rel] {
		return
	}
	s.listed[rel] = true
	s.list(filepath.Dir(rel))
	s.mount.CopyFrom = s.mount.Source
	s.mount.Copies = append(s.mount.Copies, wire.Copy{Name: rel})
}
