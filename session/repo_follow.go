package session

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// pinRepositories keeps what an overlay's changes to a repository depend on, and the user may remove:
// the bases that give meaning to its refs, and its objects.
func (s *Session) pinRepositories(ctx context.Context, touches []snapshot.Touch, run base.Run) error {
	finder := gitrepo.NewFinder(s.w.gitDirs, tree.Live())
	for i, t := range touches {
		if !t.Head.IsDir() || s.places.scratch(t.Path) {
			continue
		} else if owner, _ := finder.Owner(t.Path); owner != t.Path {
			continue
		}
		companions, err := gitrepo.Companions(tree.Live(), t.Path)
		if err == nil {
			err = s.ledger.Pin(ctx, companions, run)
		}
		if err == nil && !t.Covers && writesHistory(t.Path, touches[i+1:]) {
			err = s.pinObjects(t.Path, run)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writesHistory reports whether the touches, which begin inside gitDir, write a ref or a reflog.
func writesHistory(gitDir tree.Path, touches []snapshot.Touch) bool {
	for _, t := range touches {
		if !t.Path.In(gitDir) {
			break
		}
		if rel := "/" + t.Path.Rel(gitDir); t.Head.Kind == tree.File && (strings.Contains(rel, "/refs/") || t.Path.Base() == "HEAD") {
			return true
		}
	}
	return false
}

// pinDir is on the repository's filesystem where that can be, as hard links must be.
func (s *Session) pinDir(gitDir tree.Path) tree.Path {
	a := s.areaOf(gitDir)
	if a == nil {
		return ""
	}
	return a.Dir.Join(fmt.Sprintf("pins/%.8x", sha256.Sum256([]byte(gitDir))))
}

// pinObjects does its work at most twice a run: when first asked, and once the run has ended.
func (s *Session) pinObjects(gitDir tree.Path, run base.Run) error {
	dir := s.pinDir(gitDir)
	done := dir.Join(fmt.Sprintf("run-%d-%t", s.meta.Runs, run.Stopped))
	if exists(done) {
		return nil
	}
	if err := gitrepo.Pin(gitDir, dir); err != nil {
		return err
	}
	return os.MkdirAll(string(done), 0o700)
}

// catchUp brings the session's repositories up to date with what it sees of the user's. One that
// was only looked at or packed follows the real one again; another keeps its staged changes in the
// user's newer index. frozen says to do so for snapshots too. It returns the survey that holds after.
func (s *Session) catchUp(ctx context.Context, v *survey, frozen bool) (*survey, error) {
	var amendments []amendment
	for _, one := range v.repos.list {
		a := s.areaOf(one.sides.Dir)
		if a == nil || a.Base() != nil && !frozen || one.Whole {
			continue
		}
		busy := s.running && slices.ContainsFunc(one.internals, func(c *change.Change) bool { return strings.HasSuffix(string(c.Path), ".lock") })
		// While it runs, an overlay cannot let go of a file: it could only copy the real one.
		release := one.Empty && len(one.Edits) == 0 && !busy && (!s.running || a.Base() != nil)
		for _, c := range one.internals {
			if release {
				amendments = append(amendments, following(follow, c.Path))
				continue
			}
			more, err := s.catchUpIndex(ctx, one.sides, c.Path)
			if err != nil {
				return nil, err
			}
			amendments = append(amendments, more...)
		}
	}
	// An index that equals its base is in no repository's list.
	for _, c := range v.plan.Idle {
		if dir, internal := v.repos.finder.Owner(c.Path); internal && c.Path.Base() == "index" && (s.running || v.repos.needs(c.Path)) {
			sides, err := v.repos.sidesOf(ctx, dir)
			if err != nil {
				return nil, err
			}
			more, err := s.catchUpIndex(ctx, sides, c.Path)
			if err != nil {
				return nil, err
			}
			amendments = append(amendments, more...)
		}
	}
	if len(amendments) == 0 {
		return v, nil
	}
	if err := s.amend(ctx, amendments); err != nil {
		return nil, err
	}
	return s.survey(ctx)
}

func (s *Session) catchUpIndex(ctx context.Context, sides gitrepo.Sides, p tree.Path) ([]amendment, error) {
	if p.Base() != "index" || s.areaOf(p) == nil || s.areaOf(p).Base() != nil {
		return nil, nil
	}
	edit, needed, err := gitrepo.CatchUp(ctx, sides, p)
	if !needed {
		return nil, err
	}
	a, err := s.putting(p, edit.New, edit.Old)
	return []amendment{a}, err
}

// followIndex catches a running session up when the user's index has changed and the session has
// one of its own, which a mere `git status` gives it. seen is the user's index at the last call.
func (s *Session) followIndex(ctx context.Context, seen *tree.Stamp) error {
	if len(s.w.gitDirs) == 0 {
		return nil
	}
	index := s.w.gitDirs[0].Join("index")
	record := s.ledger.Get(index)
	if a := s.areaOf(index); record.Drop || a == nil || a.Base() != nil {
		return nil
	}
	now, err := tree.Live().Stat(index)
	if err != nil {
		return err
	}
	// Git moves the branch just after it writes the index.
	log, err := tree.Live().Stat(s.w.gitDirs[0].Join("logs/HEAD"))
	mark := now.Stamp()
	mark.Time = max(mark.Time, log.Ctime)
	if err != nil || mark == *seen || len(record.Versions) == 1 && record.Versions[0].Entry.Unmodified(now.Entry) {
		return err
	}
	if err := s.hold(ctx); err != nil {
		return err
	}
	if lock, err := s.head().Stat(index + ".lock"); err != nil || lock.Exists() {
		return err
	}
	*seen = mark
	v, err := s.survey(ctx)
	if err == nil {
		_, err = s.catchUp(ctx, v, false)
	}
	return err
}

// rewinds reports whether dropping a change takes the head back to its base rather than on to the real
// file. So it is for a repository in a snapshot, which lacks the objects that the user's refs may need.
func (r *repos) rewinds(c *change.Change) bool {
	a := r.s.areaOf(c.Path)
	return a != nil && a.Base() != nil && r.internal(c.Path)
}
