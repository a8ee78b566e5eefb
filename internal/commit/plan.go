package commit

import (
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const temporaryPrefix = ".wouldbe-commit-"

// A swap is one rename: an edit together with all the edits below it.
type swap struct {
	edits []tree.Edit
	site  *site
	// slot is where the new version waits, and where the old one goes.
	slot tree.Path
	// prebuilt means that slot holds the new version already, so it need not be staged. Then slot is
	// one of Job.MoveFrom, or a real directory that is being moved. It is also set for one of Job.MoveTo.
	prebuilt bool
	// moved is set on the removal of a directory that another swap moves to its new name.
	moved bool
	// from is set on the swap that moves a directory to its new name. It points to the removal.
	from *swap
	// kept is where the old version ends up.
	kept tree.Path
	// respelled is set on an addition whose name a case-insensitive directory takes for one that
	// another swap removes.
	respelled bool
}

func (s *swap) top() tree.Edit { return s.edits[0] }

// A site is the place where one volume's new versions are staged.
type site struct {
	volume    tree.Volume
	backupDir tree.Path
	// stage is backupDir if that is on the volume. Otherwise stage is a temporary directory among the
	// real files, and old versions are copied to backupDir beforehand.
	stage tree.Path
}

type plan struct {
	job   Job
	swaps []*swap
	// attrs are the edits that keep a directory and change its mode or other attributes.
	attrs []tree.Edit
	sites map[tree.Volume]*site
}

func newPlan(job Job) (*plan, error) {
	p := &plan{job: job, sites: map[tree.Volume]*site{}}
	siteOf := map[tree.Path]*site{}
	for i := 0; i < len(job.Edits); {
		top, end := job.Edits[i], i+1
		if top.Old.IsDir() && top.New.IsDir() {
			p.attrs = append(p.attrs, top)
			i++
			continue
		}
		for end < len(job.Edits) && job.Edits[end].Path.Below(top.Path) {
			end++
		}
		parent := top.Path.Dir()
		if siteOf[parent] == nil {
			var err error
			if siteOf[parent], err = p.site(parent); tree.Missing(err) {
				return nil, changed(parent)
			} else if err != nil {
				return nil, err
			}
		}
		s := &swap{edits: job.Edits[i:end], site: siteOf[parent]}
		// Slots are spread over directories, since each directory admits one writer at a time.
		name := fmt.Sprintf("%d/%d", len(p.swaps)/128, len(p.swaps))
		s.slot, s.kept = s.site.stage.Join(name), s.site.backupDir.Join(name)
		if source, ok := job.MoveFrom[top.Path]; ok && top.New.Exists() && s.site.canRenameFrom(source) {
			s.slot, s.kept, s.prebuilt = source, source, true
		}
		if place, ok := job.MoveTo[top.Path]; ok {
			s.slot, s.kept, s.prebuilt = place, place, true
		}
		p.swaps = append(p.swaps, s)
		i = end
	}
	p.findRespellings()
	return p, p.findMoves()
}

// canRenameFrom reports whether a new version can be renamed into place from source, and the old
// version be kept there.
func (s *site) canRenameFrom(source tree.Path) bool {
	if s.stage != s.backupDir {
		return false
	}
	volume, err := tree.VolumeOf(source.Dir())
	return err == nil && volume == s.volume && unix.Access(string(source.Dir()), unix.W_OK) == nil
}

// site returns the site for the volume of the real directory dir, choosing it on first use.
func (p *plan) site(dir tree.Path) (*site, error) {
	volume, err := tree.VolumeOf(dir)
	if err != nil || p.sites[volume] != nil {
		return p.sites[volume], err
	}
	s := &site{volume: volume, backupDir: p.job.BackupDir(dir).Join(fmt.Sprint(len(p.sites)))}
	p.sites[volume] = s
	for at := s.backupDir; ; at = at.Dir() {
		if v, err := tree.VolumeOf(at); err == nil && v == volume {
			s.stage = s.backupDir
			return s, nil
		} else if !tree.Missing(err) {
			break
		}
	}
	top := dir
	for at := dir; at != "/"; {
		at = at.Dir()
		if v, err := tree.VolumeOf(at); err != nil || v != volume {
			break
		}
		if unix.Access(string(at), unix.W_OK|unix.X_OK) == nil {
			top = at
		}
	}
	// Other workspaces on the volume may be committing too.
	s.stage = top.Join(temporaryPrefix + store.NewID())
	return s, nil
}

// findMoves pairs each removed directory with an added one that is the same all the way down, so
// that the real directory is renamed: editors, shells and watchers inside it carry on.
func (p *plan) findMoves() error {
	removed := map[int][]*swap{}
	for _, s := range p.swaps {
		removesDir := s.top().Old.IsDir() && !s.top().New.Exists()
		if removesDir && len(s.edits) > 1 && !s.prebuilt {
			removed[len(s.edits)] = append(removed[len(s.edits)], s)
		}
	}
	for _, to := range p.swaps {
		if !to.top().New.IsDir() || to.top().Old.Exists() || to.respelled {
			continue
		}
		candidates := removed[len(to.edits)]
		for _, from := range candidates[:min(len(candidates), 100)] {
			if from.moved || from.site != to.site {
				continue
			}
			if same, err := sameTree(from.edits, to.edits); err != nil {
				return err
			} else if same {
				from.moved, to.from, to.slot, to.prebuilt = true, from, from.top().Path, true
				break
			}
		}
	}
	return nil
}

func sameTree(removed, added []tree.Edit) (bool, error) {
	for i, r := range removed {
		a := added[i]
		samePlace := r.Path.Rel(removed[0].Path) == a.Path.Rel(added[0].Path)
		sameAttrs := r.Old.Perm == a.New.Perm && r.Old.Xattrs == a.New.Xattrs && r.Old.UID == a.New.UID
		if !samePlace || r.Old.Size != a.New.Size || !sameAttrs {
			return false, nil
		}
	}
	for i, r := range removed {
		if same, err := tree.SameContent(r.Old, added[i].New); !same {
			return false, err
		}
	}
	return true, nil
}

func (p *plan) backupDirs() (dirs []tree.Path) {
	for s := range maps.Values(p.sites) {
		dirs = append(dirs, s.backupDir.Dir())
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func (p *plan) temporaries() (dirs []tree.Path) {
	for s := range maps.Values(p.sites) {
		if s.stage != s.backupDir {
			dirs = append(dirs, s.stage)
		}
	}
	return dirs
}

// locks leaves out the lock files that lie in a directory which comes or goes whole.
func (p *plan) locks() []tree.Path {
	return slices.DeleteFunc(slices.Clone(p.job.Locks), func(lock tree.Path) bool {
		return slices.ContainsFunc(p.swaps, func(s *swap) bool { return lock.In(s.top().Path) })
	})
}
