package checkpoint

import (
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A tip is the whole manifest of a recent checkpoint, so that a reader need not add up the steps before it. Its
// files are in pages, and a reader decodes only those that it needs. A tip is a cache: without one, the steps serve.
type tip struct {
	Step string
	// Dirs holds the manifest's directories.
	Dirs  Manifest
	Pages []pagePlace
	// Size counts the paths of the manifest.
	Size int
}

// A pagePlace says where a page is, and the files of which directories it has.
type pagePlace struct {
	Offset int64
	Dirs   []tree.Path
}

// A page names its tip's step, because a crash can leave the pages of one tip beside another.
type page struct {
	Step  string
	Files Manifest
}

const (
	tipFile, pagesFile = "paged-tip", "pages"
	// wholeTipFile is the tip of earlier releases, which is not read.
	wholeTipFile = "tip"
	// pageSize is how many files fill a page. A directory is never split.
	pageSize = 512
	// stepCost is how many paths take as long to decode as an empty step does.
	stepCost = 64
)

var (
	tipFormat  = store.Format[tip]{Name: "paged-tip", Version: 1}
	pageFormat = store.Format[page]{Name: "pages", Version: 1}
)

// findTip returns the tip, and the checkpoints after it. Without a tip among checkpoints, it returns them all.
func (s *Store) findTip(checkpoints []Stored) (tip, []Stored) {
	cached, err := tipFormat.Read(s.checkpointFile(tipFile))
	at := slices.IndexFunc(checkpoints, func(cp Stored) bool { return cp.Step == cached.Step })
	if err != nil || at < 0 {
		return tip{}, checkpoints
	}
	return cached, checkpoints[at+1:]
}

// readTip returns the manifest of the tip, and the checkpoints after it. The manifest may lack the files of the
// directories that are not wanted.
func (s *Store) readTip(checkpoints []Stored, wanted func(dir tree.Path) bool) (Manifest, []Stored) {
	cached, later := s.findTip(checkpoints)
	state := Manifest{}
	maps.Copy(state, cached.Dirs)
	for _, place := range cached.Pages {
		if !slices.ContainsFunc(place.Dirs, wanted) {
			continue
		}
		read, err := pageFormat.ReadAt(s.checkpointFile(pagesFile), place.Offset)
		if err != nil || read.Step != cached.Step {
			return Manifest{}, checkpoints
		}
		maps.Copy(state, read.Files)
	}
	return state, later
}

// renewTip writes the tip for the last checkpoint of timeline, whose step is given, once the steps since the last tip
// are slow to read. The larger the tip, the longer it is left, so that its cost stays a small share of theirs.
func (s *Store) renewTip(timeline Timeline, step Manifest) error {
	cached, later := s.findTip(timeline.Marks)
	cost := len(step)
	for _, cp := range later {
		cost += stepCost + cp.Changes
	}
	if cost < max(16*stepCost, cached.Size/8) {
		return nil
	}
	state, err := s.ManifestAt(timeline, len(timeline.Marks)-1)
	if err != nil {
		return err
	}
	return s.writeTip(timeline.LastStep(), state.after(step))
}

func (s *Store) writeTip(step string, state Manifest) error {
	if err := s.dropTip(); err != nil {
		return err
	}
	cached, filesIn := tip{Step: step, Dirs: Manifest{}, Size: len(state)}, map[tree.Path][]tree.Path{}
	for p, saved := range state {
		if saved.Head.Entry.IsDir() {
			cached.Dirs[p] = saved
		} else {
			filesIn[p.Dir()] = append(filesIn[p.Dir()], p)
		}
	}
	pages := pageFormat.Log(s.checkpointFile(pagesFile))
	for dirs := slices.SortedFunc(maps.Keys(filesIn), tree.Path.Compare); len(dirs) > 0; {
		place, files := pagePlace{Offset: pages.End()}, Manifest{}
		for ; len(dirs) > 0 && len(files) < pageSize; dirs = dirs[1:] {
			place.Dirs = append(place.Dirs, dirs[0])
			for _, p := range filesIn[dirs[0]] {
				files[p] = state[p]
			}
		}
		if err := pages.Append(page{step, files}); err != nil {
			return errors.Join(err, os.Remove(s.checkpointFile(pagesFile)))
		}
		cached.Pages = append(cached.Pages, place)
	}
	return tipFormat.Write(s.checkpointFile(tipFile), cached)
}

func (s *Store) dropTip() (err error) {
	for _, name := range []string{tipFile, pagesFile, wholeTipFile} {
		err = errors.Join(err, disk.RemoveIfThere(s.dir.Join(name)))
	}
	return err
}
