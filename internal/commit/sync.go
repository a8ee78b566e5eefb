package commit

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxSingleSyncs is how many entries are synced one by one. Past it, one sync of the whole filesystem is
// far quicker, though that also waits for other programs' data.
const maxSingleSyncs = 48

// A syncSet collects files and directories that must reach the disk.
type syncSet struct {
	count int
	files []tree.Path
	dirs  map[tree.Path]bool
}

func (s *syncSet) addDir(p tree.Path) {
	if s.dirs == nil {
		s.dirs = map[tree.Path]bool{}
	}
	s.dirs[p] = true
}

func (s *syncSet) add(p tree.Path, kind tree.Kind) {
	s.count++
	s.addDir(p.Dir())
	if kind == tree.Directory {
		s.addDir(p)
	} else if kind == tree.File && len(s.files) <= maxSingleSyncs {
		s.files = append(s.files, p)
	}
}

func (s *syncSet) sync() error {
	many := s.count+len(s.dirs) > maxSingleSyncs
	synced := map[uint64]bool{}
	try := func(dir tree.Path, name string) error {
		d, err := tree.OpenDir(dir)
		if tree.Missing(err) {
			return nil // the directory has been moved; its new parent is in the set
		} else if err != nil {
			return err
		}
		defer d.Close()
		if !many && d.Sync(name) == nil {
			return nil
		}
		e, err := d.Lstat(".")
		if err != nil || synced[e.Dev] {
			return err
		}
		err = d.SyncFS()
		synced[e.Dev] = err == nil
		return err
	}
	each := func(dir tree.Path, name string) error {
		err := try(dir, name)
		for ; errors.Is(err, fs.ErrPermission) && dir != "/"; err = try(dir, ".") {
			// Another user's closed directory is synced with the rest of its filesystem.
			dir, many = dir.Dir(), true
		}
		return err
	}
	for _, file := range s.files {
		if err := each(file.Dir(), file.Base()); err != nil {
			return err
		}
	}
	for dir := range s.dirs {
		if err := each(dir, "."); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) syncStaged() error {
	var set syncSet
	for _, s := range p.swaps {
		// Past maxSingleSyncs entries the whole filesystem is synced, so the rest need not be named.
		for _, e := range s.edits[:min(len(s.edits), maxSingleSyncs+1)] {
			rel := e.Path.Rel(s.top().Path)
			if e.New.Exists() {
				set.add(s.slot.Join(rel), e.New.Kind)
			}
			if e.Old.Exists() && s.copiesOld() {
				set.add(s.kept.Join(rel), e.Old.Kind)
			}
		}
	}
	// The directories that lead to the slots are new too.
	for _, dir := range p.asideDirs() {
		for range 4 {
			set.addDir(dir)
			if strings.HasPrefix(dir.Base(), temporaryPrefix) {
				set.addDir(dir.Dir())
				break
			}
			dir = dir.Dir()
		}
	}
	return set.sync()
}

func syncSteps(steps []step) error {
	var set syncSet
	for _, st := range steps {
		if st.Slot == "" {
			set.addDir(st.Path)
		} else {
			set.addDir(st.Path.Dir())
			set.addDir(st.Slot.Dir())
		}
	}
	return set.sync()
}
