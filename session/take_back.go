package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	flagTakesBack   = "takes back lines that you saved or committed while the session existed"
	flagMayTakeBack = "removes lines from a file that you saved while the session existed"
)

// A takeBackFinder finds the changes that undo what the user has done since the session was made. It
// reads nothing for a file that the user has not touched.
type takeBackFinder struct {
	s *Session
	// since is when the session first ran.
	since     int64
	firstScan *base.History
	ignored   *gitrepo.Ignore
	// changedDirs says of each real directory whether its entries have changed since then.
	changedDirs map[tree.Path]bool
}

func (s *Session) newTakeBackFinder(ignored *gitrepo.Ignore) *takeBackFinder {
	f := &takeBackFinder{s: s, since: cmp.Or(s.meta.FirstStart, s.meta.Start), ignored: ignored, changedDirs: map[tree.Path]bool{}}
	if f.firstScan = s.history; exists(s.firstScanDir()) {
		f.firstScan = base.OpenHistory(string(s.firstScanDir()), s.git)
	}
	return f
}

func (f *takeBackFinder) close() { f.firstScan.Close() }

// firstScanDir holds what was seen of the workspace in the first run that was long enough to look.
func (s *Session) firstScanDir() tree.Path { return s.dir.Join("first-scan") }

// retireRun removes what was seen during a run that has ended, unless it is the first such record.
func (s *Session) retireRun() error {
	dir := s.runDir(s.meta.Runs)
	if exists(s.firstScanDir()) {
		return tree.RemoveAll(dir)
	} else if err := os.Rename(string(dir), string(s.firstScanDir())); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// flag says how replacing the real file of a change with result takes back the user's work, or is "".
func (f *takeBackFinder) flag(c *change.Change, result *tree.Node) string {
	if !c.Path.Below(f.s.w.root) || inAny(c.Path, f.s.w.gitDirs) || !f.touchedByUser(c) {
		return ""
	}
	live, okLive := contentOf(*c.Live)
	after, okAfter := contentOf(*result)
	if !okLive || !okAfter {
		return ""
	}
	earlier, complete := f.earlierVersions(c)
	for _, version := range earlier {
		if before, ok := contentOf(version); ok && revert.Any(before, live, after) {
			return flagTakesBack
		}
	}
	// With nothing to compare the file with, any of its lines may be new.
	_, isIgnored := f.ignored.Top(c.Path, false)
	saved := max(c.Live.Mtime, c.Live.Btime) >= f.since
	if !complete && saved && !isIgnored && revert.Any(nil, live, after) {
		return flagMayTakeBack
	}
	return ""
}

// touchedByUser reports whether the real path may have changed since the session was made.
func (f *takeBackFinder) touchedByUser(c *change.Change) bool {
	if f.since == 0 || c.Live.IsDir() {
		return false
	} else if c.Live.Exists() {
		return c.Live.Ctime >= f.since
	}
	dir := c.Path.Dir()
	if _, known := f.changedDirs[dir]; !known {
		f.changedDirs[dir] = f.entriesChanged(dir)
	}
	return f.changedDirs[dir]
}

// entriesChanged reports whether a real directory, or else the nearest above it, has gained or lost an entry.
func (f *takeBackFinder) entriesChanged(dir tree.Path) bool {
	n, err := tree.Live().Stat(dir)
	if err == nil && !n.IsDir() && dir.Below(f.s.w.root) {
		return f.entriesChanged(dir.Dir())
	}
	return n.Ctime >= f.since
}

// earlierVersions returns what the real file is known to have been. complete means that the version from
// when the session was made is among them.
func (f *takeBackFinder) earlierVersions(c *change.Change) (versions []tree.Node, complete bool) {
	s := f.s
	record := s.ledger.Get(c.Path)
	for _, v := range record.Versions {
		n := s.blobs.Node(v)
		versions = append(versions, withContent(c.Path, n))
		complete = complete || n.Exists() && n.Ctime != 0 && n.Ctime < f.since
	}
	// What the session itself has landed is not the user's.
	if record.Landed {
		return append(versions, *c.Base), true
	} else if complete {
		return versions, true
	}
	original, known := f.original(c.Path)
	if known {
		versions = append(versions, original)
	}
	return versions, known
}

// original returns the real file as it was when the session was made, or else as git had it then.
func (f *takeBackFinder) original(p tree.Path) (n tree.Node, known bool) {
	s := f.s
	if a := s.areaOf(p); a != nil && a.Base() != nil {
		n, err := a.Base().Stat(p)
		return n, err == nil
	}
	n, seen, err := f.firstScan.First(p)
	readable := n.Size == 0 || n.Content != nil
	if err == nil && seen && readable && n.Ctime < f.since {
		return n, true
	}
	start, _ := s.meta.positions(context.Background(), s.w.gitDirs)
	return s.git.committed(start, p)
}

// contentOf returns a file's bytes or a link's target, and nothing for anything else. A file that is too
// large for text stands in as a short binary one.
func contentOf(n tree.Node) (data []byte, ok bool) {
	if n.Kind != tree.File {
		return []byte(n.Target), true
	} else if n.Size > diff.MaxText {
		return fmt.Append([]byte{0}, n.Stamp()), true
	}
	data, err := n.Bytes()
	return data, err == nil
}

// refuseTakeBacks returns a conflict for each of changes that takes back the user's work, or nil.
func refuseTakeBacks(changes []*Change) error {
	var conflicts []Conflict
	for _, c := range changes {
		if c.repo != nil && len(c.repo.TakenBack) > 0 {
			conflicts = append(conflicts, Conflict{c.Path, "the session's commits take back lines that you committed"})
		} else if i := slices.IndexFunc(c.Flags, isTakeBack); i >= 0 {
			conflicts = append(conflicts, Conflict{c.Path, "the change " + c.Flags[i]})
		}
	}
	if conflicts == nil {
		return nil
	}
	return hint.With(&ConflictError{conflicts}, "look at it with `wouldbe review`; `wouldbe commit` lands it")
}

func isTakeBack(flag string) bool { return flag == flagTakesBack || flag == flagMayTakeBack }
