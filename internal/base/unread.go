package base

import (
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxSearchedForSaves bounds the entries that a command waits for while the user's saves are looked for.
const maxSearchedForSaves = 2000

// unreadFile is the name of the list of UnreadSaves in a session's directory.
const unreadFile = "unread"

// UnreadSaves lists the files that the user saved between two runs, and that the session has not read since
// or has overwritten unread. The next run starts from such a save, so the base does not tell whether the
// session knew of it. The field names are stored.
type UnreadSaves struct {
	// Run is the last run that was watched, and End is when it ended. After a run that was not watched to
	// its end, the list says nothing.
	Run   int
	End   int64
	Saves map[tree.Path]unreadSave
}

type unreadSave struct {
	Stamp tree.Stamp
	// Overwritten means that the session has written the file, and had never read it when it last did.
	Overwritten bool
	// Read means that the session has read the file, which may have been its own version by then.
	Read bool
}

var unreadFormat = store.Format[UnreadSaves]{Name: "unread", Version: 1}

// ReadUnreadSaves returns the list in a session's directory, which is empty unless it is of the run lastRun.
func ReadUnreadSaves(sessionDir string, lastRun int) UnreadSaves {
	list, err := unreadFormat.Read(filepath.Join(sessionDir, unreadFile))
	if err != nil || list.Run != lastRun {
		return UnreadSaves{}
	}
	return list
}

// Write stores the list in a session's directory. A list that is lost only leaves the session's reads unknown.
func (u UnreadSaves) Write(sessionDir string) {
	_ = unreadFormat.Write(filepath.Join(sessionDir, unreadFile), u)
}

// Overwritten reports whether the session wrote over this version of the file at p without reading it.
func (u UnreadSaves) Overwritten(p tree.Path, version tree.Entry) bool {
	save := u.Saves[p]
	return save.Overwritten && save.Stamp == version.Stamp()
}

// An UnreadWatch keeps a list of UnreadSaves true during one run.
type UnreadWatch struct {
	root  tree.Path
	saves map[tree.Path]unreadSave
	// queue is nil until Start has been called.
	queue *eventQueue
	dirs  map[watchID]tree.Path
	done  chan struct{}
}

// Watch adds to the list what the user has saved below root since the last run, for the next run to watch.
// skip reports the directories to leave out.
func (u UnreadSaves) Watch(root tree.Path, skip func(tree.Path) bool) *UnreadWatch {
	w := &UnreadWatch{root: root, saves: u.Saves, dirs: map[watchID]tree.Path{}, done: make(chan struct{})}
	if w.saves == nil {
		w.saves = map[tree.Path]unreadSave{}
	}
	if u.Run > 0 {
		w.addSaves(root, u.End, skip)
	}
	return w
}

// addSaves goes breadth first, so that the limit cuts off what is deepest.
func (w *UnreadWatch) addSaves(root tree.Path, since int64, skip func(tree.Path) bool) {
	live := tree.Live().Cursor()
	defer live.Close()
	room := maxSearchedForSaves
	for dirs := []tree.Path{root}; len(dirs) > 0 && room > 0; dirs = dirs[1:] {
		names, _ := tree.Live().List(dirs[0]) // what cannot be listed stays unknown
		for _, name := range names[:min(room, len(names))] {
			p := dirs[0].Join(name)
			switch n, _ := live.Stat(p); {
			case n.IsDir() && !skip(p):
				dirs = append(dirs, p)
			case n.Kind == tree.File && n.Ctime >= since && n.Mtime >= since:
				w.saves[p] = unreadSave{Stamp: n.Stamp()}
			}
		}
		room -= len(names)
	}
}

// Needed reports whether there is anything to watch.
func (w *UnreadWatch) Needed() bool { return len(w.saves) > 0 }

// Start watches the session's view, whose root directory is given. The command must not have begun.
func (w *UnreadWatch) Start(root *os.File) {
	queue, err := newEventQueue()
	if err != nil {
		return
	}
	view := &tree.Root{Real: "/", At: "/", Within: root}
	watched := map[tree.Path]bool{}
	for p := range w.saves {
		if _, tried := watched[p.Dir()]; !tried {
			watched[p.Dir()] = w.watchDir(queue, view, p.Dir())
		}
		if !watched[p.Dir()] {
			delete(w.saves, p)
		}
	}
	w.queue = queue
	go func() {
		defer close(w.done)
		for {
			events, err := queue.wait()
			if err != nil || len(events) == 0 {
				return
			}
			w.note(events)
		}
	}()
}

func (w *UnreadWatch) watchDir(queue *eventQueue, view *tree.Root, p tree.Path) bool {
	for real := p; real.Below(w.root); real = real.Dir() {
		if _, err := queue.watch(string(real), unix.IN_MOVE_SELF|unix.IN_MASK_ADD); err != nil {
			return false
		}
	}
	dir, err := view.OpenDir(p)
	if err != nil {
		return false
	}
	defer dir.Close()
	id, err := queue.watch("/proc/self/fd/"+strconv.Itoa(dir.FD()), readEvents|writeEvents|unix.IN_MASK_ADD)
	if err == nil {
		w.dirs[id] = p
	}
	return err == nil
}

func (w *UnreadWatch) note(events []event) {
	for _, e := range events {
		if e.is(unix.IN_Q_OVERFLOW | unix.IN_MOVE_SELF) {
			w.giveUp()
		}
		dir, watched := w.dirs[e.watch]
		if !watched || e.name == "" {
			continue
		}
		p := dir.Join(e.name)
		save, listed := w.saves[p]
		if e.is(readEvents) {
			save.Read = true
		} else {
			save.Overwritten = !save.Read
		}
		if save.Read && !save.Overwritten {
			delete(w.saves, p)
		} else if listed {
			w.saves[p] = save
		}
	}
}

// giveUp leaves every read unknown, after events were lost or the user has renamed a watched directory. A watch
// keeps overlayfs's inode alive, and that inode would make a lookup of the new name fail with ESTALE.
func (w *UnreadWatch) giveUp() {
	for id := range w.dirs {
		w.queue.unwatch(id)
	}
	clear(w.dirs)
	clear(w.saves)
}

// Stop returns the list as it is after the run with the given number, whose processes must have ended.
func (w *UnreadWatch) Stop(run int) UnreadSaves {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // this is the clock of file times, and cannot fail
	list := UnreadSaves{Run: run, End: now.Nano()}
	if w.queue == nil {
		return list
	}
	w.queue.interrupt()
	<-w.done
	for events := w.queue.poll(); len(events) > 0; events = w.queue.poll() {
		w.note(events)
	}
	w.queue.close()
	list.Saves = w.saves
	return list
}
