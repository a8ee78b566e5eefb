// Package outline spares a large session the work of listing files that have not changed.
//
// Most of such a session is in directories that it has made, like node_modules or a build's output. A [Memory]
// holds a print of the files in each of them. A [Walk] leaves out the files of a directory that still matches its
// print, and lists everything else. A directory without a print is simply listed, so a memory that is lost or out
// of date costs only time. During a run, a [Watch] spares even the comparison with the print.
package outline

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/overlay"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Print sums up the entries of one directory. Here a file is any entry but a directory. Its field names are stored.
type Print struct {
	// Dir is the directory's own stamp, which changes when a name comes or goes.
	Dir tree.Stamp
	// Sum changes when any name does, or any file's stamp.
	Sum     uint64
	Subdirs []string
	// Files counts the files, Size adds up their sizes, and Ctime is the latest of their ctimes.
	Files       int
	Size, Ctime int64
	// NoLinks means that no file has a second name, through which it could be changed from another directory.
	NoLinks bool
	// Saved means that the checkpoint which the Memory names has these very files.
	Saved bool
}

func (p *Print) add(name string, e tree.Entry) {
	if e.IsDir() {
		p.Subdirs = append(p.Subdirs, name)
	} else {
		p.Files, p.Size, p.Ctime = p.Files+1, p.Size+e.Size, max(p.Ctime, e.Ctime)
		p.NoLinks = p.NoLinks && e.Links == 1
	}
	p.Sum += hashOf([]byte(name), e)
}

// hashOf returns what one entry adds to a Print's Sum.
func hashOf(name []byte, e tree.Entry) uint64 {
	var stamp tree.Stamp
	if !e.IsDir() {
		stamp = e.Stamp()
	}
	data := append(make([]byte, 0, 128), name...)
	for _, number := range [...]uint64{stamp.Ino, uint64(stamp.Time), uint64(stamp.Size), uint64(stamp.Mode)} {
		data = binary.LittleEndian.AppendUint64(data, number)
	}
	if !e.IsDir() && e.Links > 1 {
		data = append(data, 0) // The stamp of a file that its owner cannot read does not change with a link.
	}
	hash := fnv.New64a()
	hash.Write(data)
	return hash.Sum64()
}

// Prints holds a Print for each of some directories.
type Prints map[tree.Path]Print

// Has reports whether there is a print of dir.
func (all Prints) Has(dir tree.Path) bool {
	_, has := all[dir]
	return has
}

// A Memory is what the last walk found. Its field names are stored.
type Memory struct {
	Dirs Prints
	// Writes is the session's count of writes, if no command was running. Otherwise it is 0.
	Writes int
	// Step names the checkpoint that Print.Saved refers to.
	Step string
}

var memoryFormat = store.Format[Memory]{Name: "outline", Version: 1}

// Read returns the memory in a file, or an empty one if that cannot be read.
func Read(file tree.Path) Memory {
	m, err := memoryFormat.Read(string(file))
	if err != nil {
		return Memory{}
	}
	return m
}

// Replace stores m in the place of an earlier memory, unless the two are alike. After a failure the earlier one
// stays, which is still true of the time at which it was made.
func (m Memory) Replace(earlier Memory, file tree.Path) {
	sameDirs := maps.EqualFunc(m.Dirs, earlier.Dirs, func(a, b Print) bool { return a.Dir == b.Dir && a.Sum == b.Sum && a.Saved == b.Saved })
	sameMoment := m.Writes == earlier.Writes && m.Step == earlier.Step
	if upToDate := sameDirs && (sameMoment || len(m.Dirs) == 0); !upToDate {
		_ = memoryFormat.Write(string(file), m)
	}
}

// A Walk decides which files a listing of a session's layers can leave out.
type Walk struct {
	// Known has the prints of the directories whose files may be left out.
	Known Prints
	// Unwritten means that no file can have been written since the prints were taken. It is then enough to look at
	// a directory itself.
	Unwritten bool
	// Unopened says the same of single directories, which a Watch has found. It may be nil.
	Unopened func(at tree.Path, ino uint64) bool

	mu sync.Mutex
	// Unlisted has the prints of the directories whose files were left out.
	Unlisted Prints
}

// Shortcut is an overlay.Shortcut.
func (w *Walk) Shortcut(at tree.Path, dir *tree.Dir) (items []overlay.Item, ok bool) {
	known, isKnown := w.Known[at]
	if !isKnown || !w.matches(at, dir, known) {
		return nil, false
	}
	for _, name := range known.Subdirs {
		items = append(items, overlay.Item{Path: at.Join(name)})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.Unlisted == nil {
		w.Unlisted = make(Prints, len(w.Known))
	}
	w.Unlisted[at] = known
	return items, true
}

// matches takes a directory that cannot be read as changed. Listing it then reports what is wrong.
func (w *Walk) matches(at tree.Path, dir *tree.Dir, known Print) bool {
	self, err := dir.Lstat(".")
	if sameNames := err == nil && self.Stamp() == known.Dir; !sameNames || w.Unwritten {
		return sameNames
	}
	if w.Unopened != nil && w.Unopened(at, self.Ino) {
		return true
	}
	var sum uint64
	err = dir.EachEntry(func(name []byte, e tree.Entry) { sum += hashOf(name, e) })
	return err == nil && sum == known.Sum
}

// Learn adds to prints those of the directories that a walk has listed. It takes a directory if wantsDir accepts
// it, wantsEntry accepts all that is in it, and it has files.
func (all Prints) Learn(touches []overlay.Item, wantsDir func(tree.Path) bool, wantsEntry func(overlay.Item) bool) {
	wanted := map[tree.Path]*Print{}
	for _, t := range touches {
		if parent := wanted[t.Path.Dir()]; parent != nil && wantsEntry(t) {
			parent.add(t.Path.Base(), t.Head.Entry)
		} else if parent != nil {
			delete(wanted, t.Path.Dir())
		}
		if t.Head.IsDir() && !all.Has(t.Path) && wantsDir(t.Path) {
			wanted[t.Path] = &Print{Dir: t.Head.Stamp(), NoLinks: true}
		}
	}
	for dir, learned := range wanted {
		if learned.Files > 0 {
			all[dir] = *learned
		}
	}
}
