package agent

import (
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Kind says how a shared file is kept in step. Its values are stored.
type Kind uint8

// The kinds of shared file.
const (
	// A Login is replaced whole by the newer version.
	Login Kind = iota + 1
	// A History gains what either side appends.
	History
	// A Keyed file is a JSON object, of which some keys are shared and some are reviewed.
	Keyed
)

// A File is shared between a session and the real files.
type File struct {
	Kind Kind
	// Path is where the session has it. Real differs only if Path is a symlink, which a rename in
	// the session replaces.
	Path, Real               tree.Path
	SharedKeys, ReviewedKeys []string
}

// State is the files of the agents that a session has run. It is stored with the policy.
type State struct {
	Files []File
	// Private holds absolute patterns, where * stays within one name. A path that they cover is never a change.
	Private []string
	// Transcripts holds such patterns too. What a run writes there is copied to the real files when it ends.
	Transcripts []string
	Databases   []Database
	Bookkeeping []Bookkeeping
	// OwnDirs are the agents' own directories.
	OwnDirs []tree.Path
	// Dirs must exist in the real tree before a run.
	Dirs     []string
	StandIns []StandIn
}

// Add adds the files of a preset to s. A file for which apart is true is left to other rules.
func (s *State) Add(p Preset, at Places, apart func(tree.Path) bool) {
	share := func(f File, written []string) {
		for _, path := range at.Paths(written...) {
			f.Real = tree.Path(Resolve(path))
			paths := []tree.Path{f.Real}
			if f.Kind == Login {
				paths = append(paths, tree.Path(ResolveDir(path)))
			}
			for _, f.Path = range paths {
				if !apart(f.Path) && !apart(f.Real) && s.file(f.Path) == nil {
					s.Files = append(s.Files, f)
					s.Dirs = append(s.Dirs, string(f.Real.Dir()))
				}
			}
		}
	}
	share(File{Kind: Login}, p.Logins)
	share(File{Kind: History}, p.Histories)
	share(File{Kind: Keyed, SharedKeys: p.SharedKeys, ReviewedKeys: p.ReviewedKeys}, p.Keyed)
	// A project that happens to lie in one of the agent's places must still be reviewed.
	holdsUsersFiles := func(pattern string) bool {
		return covers(pattern, tree.Path(at.Workspace)) || covers(pattern, tree.Path(at.Home))
	}
	for _, pattern := range at.Paths(p.Private...) {
		if pattern = ResolveDir(pattern); !holdsUsersFiles(pattern) && !slices.Contains(s.Private, pattern) {
			s.Private = append(s.Private, pattern)
		}
	}
	for _, pattern := range at.Paths(p.Transcripts...) {
		pattern = Resolve(pattern)
		if isKnown := slices.Contains(s.Transcripts, pattern); !isKnown && !holdsUsersFiles(pattern) && !apart(tree.Path(pattern)) {
			s.Transcripts = append(s.Transcripts, pattern)
		}
	}
	s.Dirs = append(s.Dirs, s.TranscriptDirs()...)
	for _, dir := range at.Paths(p.Dir...) {
		if dir = Resolve(dir); !holdsUsersFiles(dir) && !slices.Contains(s.OwnDirs, tree.Path(dir)) {
			s.OwnDirs = append(s.OwnDirs, tree.Path(dir))
		}
	}
	s.addBookkeeping(p, at)
	s.addDatabase(p, at, apart)
	s.addStandIn(p, at)
	slices.Sort(s.Dirs)
	s.Dirs = slices.Compact(s.Dirs)
}

// Prepare makes the real directories that the agents' files need.
func (s State) Prepare() error {
	for _, dir := range s.Dirs {
		if _, err := os.Lstat(dir); err == nil {
			continue // The path may be a file, since a preset may pass one.
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return nil
}

func (s State) file(p tree.Path) *File {
	if i := slices.IndexFunc(s.Files, func(f File) bool { return f.Path == p }); i >= 0 {
		return &s.Files[i]
	}
	return nil
}

// Owns reports whether p is never a change. For a keyed file, see Sharer.Pending.
func (s State) Owns(p tree.Path) bool {
	if f := s.file(p); f != nil {
		return f.Kind != Keyed
	}
	return anyCovers(s.Private, p) || anyCovers(s.Transcripts, p)
}

// OwnDirOf returns the agent's directory that p is below, or "". The git worktrees that an agent keeps there hold
// work on a project, so they do not count.
func (s State) OwnDirOf(p tree.Path) tree.Path {
	for _, dir := range s.OwnDirs {
		if p.Below(dir) && !strings.HasPrefix(p.Rel(dir), "worktree") {
			return dir
		}
	}
	return ""
}

func anyCovers(patterns []string, p tree.Path) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return covers(pattern, p) })
}

// LeadsToPrivate reports whether dir is an ancestor of a Private pattern. If such a directory is new and holds
// nothing else, it is not a change either.
func (s State) LeadsToPrivate(dir tree.Path) bool {
	return slices.ContainsFunc(s.Private, func(pattern string) bool { return tree.Path(pattern).Below(dir) })
}

// covers reports whether pattern matches p or a directory above it.
func covers(pattern string, p tree.Path) bool {
	if literal, _, _ := strings.Cut(pattern, "*"); !strings.HasPrefix(string(p), literal) {
		return false
	}
	rest, more := string(p), true
	for want := range strings.SplitSeq(pattern, "/") {
		if !more {
			return false
		}
		var name string
		if name, rest, more = strings.Cut(rest, "/"); !Match(want, name) {
			return false
		}
	}
	return true
}
