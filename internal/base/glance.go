package base

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// maxGlanced bounds the entries that a glance looks at.
	maxGlanced = 50_000
	// glanceBudget bounds what a glance copies in all, and maxGlancedFile the size of one copy.
	glanceBudget   = 4 << 20
	maxGlancedFile = 1 << 20
	// A command waits until the glance has seen awaitedEntries, and has copied up to awaitedBytes of them,
	// but no longer than maxGlanceWait. With a warm cache that much is done before the sandbox is ready.
	awaitedEntries = 150
	awaitedBytes   = 128 << 10
	maxGlanceWait  = 50 * time.Millisecond
	// glancePause is how long the command runs before the glance goes on from there, so that the rest of a
	// large workspace costs neither the start nor the shortest commands anything.
	glancePause = 15 * time.Millisecond
	// A directory's own size grows with its entries, by some 30 bytes each. A command does not wait for the
	// listing of one over maxAwaitedDir, and a glance leaves out one over maxGlancedDir.
	maxAwaitedDir = 64 << 10
	maxGlancedDir = 2 << 20
	// The scan waits restAfterGlance times as long as the glance has taken, so that a short command in a large
	// workspace shares the processor with only one of them. It begins within maxScanWait in any case.
	restAfterGlance, maxScanWait = 5, time.Second
	// glanceBatch is how many entries are logged at a time.
	glanceBatch = 1024
)

// A Glance notes the real workspace as a run finds it. It begins while the sandbox is being set up, and
// covers the time until the watcher starts, which a short run never reaches. Unlike the watcher it runs
// no program and uses no inotify, so it can be stopped at once.
//
// A glance is only ever a help. Whatever it has not reached or could not store is not known.
type Glance struct {
	watch Watch
	// ready is closed once the command need not wait any longer.
	ready     chan struct{}
	markReady func()
	// resumed is closed once the pause is over, or the glance has been stopped.
	resumed chan struct{}
	resume  func()
	// ended is closed once the walk is over. took then says how long that has gone on since the pause.
	ended chan struct{}
	took  time.Duration
	// resumedAt is when the pause was over.
	resumedAt time.Time
	// entries counts what has been seen, and copied the bytes that have been kept.
	entries int
	copied  int64
	// waitEnded means that the command is no longer waiting.
	waitEnded bool
	// postponed has the files whose content is yet to be dealt with.
	postponed []glancedFile

	// mu guards the fields below. It is not held while real files are read, so that Stop does not wait for
	// a slow disk.
	mu            sync.Mutex
	stopped       bool
	batch         []observedVersion
	log, savesLog *store.Log[[]observedVersion]
	blobs         *blob.Store
}

type glancedFile struct {
	path tree.Path
	node tree.Node
}

// Glance starts a glance in the background. It does not use w.Start, which is not known yet. The caller
// must call Stop.
func (w Watch) Glance() *Glance {
	g := &Glance{
		watch: w, ready: make(chan struct{}), resumed: make(chan struct{}), ended: make(chan struct{}),
		log: historyFormat.Log(filepath.Join(w.Dir, glanceFile)), blobs: blob.Open(filepath.Join(w.Dir, blobsDir)),
		savesLog: savesLog(w.Dir),
	}
	g.markReady = sync.OnceFunc(func() {
		g.write(g.flush)
		close(g.ready)
	})
	g.resume = sync.OnceFunc(func() { close(g.resumed) })
	go func() {
		defer close(g.ended)
		defer g.markReady()
		defer g.Stop()
		if len(w.Roots) > 0 && g.write(g.makeDir) {
			g.walk()
			g.endWait()
			g.took = time.Since(g.resumedAt)
		}
	}()
	return g
}

// Wait returns once the top of the workspace has been noted. Call it before the command starts.
func (g *Glance) Wait() {
	limit := time.NewTimer(maxGlanceWait)
	defer limit.Stop()
	select {
	case <-g.ready:
	case <-limit.C:
	}
	time.AfterFunc(glancePause, g.resume)
}

// WaitForScan returns once the watcher should begin its scan. It is false if ctx has ended.
func (g *Glance) WaitForScan(ctx context.Context) bool {
	bounded, cancel := context.WithTimeout(ctx, maxScanWait)
	defer cancel()
	select {
	case <-g.ended:
		clock.Sleep(bounded, restAfterGlance*g.took)
	case <-bounded.Done():
	}
	return ctx.Err() == nil
}

// Stop logs what has been seen so far. Nothing is written after it returns.
func (g *Glance) Stop() {
	g.write(func() error {
		g.stopped = true
		return g.flush()
	})
	g.resume()
	g.blobs.Close()
}

// write calls step unless the glance has stopped, and reports whether the glance goes on. An error, such
// as a full disk, stops it.
func (g *Glance) write(step func() error) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.stopped && step() != nil {
		g.stopped = true
	}
	return !g.stopped
}

func (g *Glance) goesOn() bool { return g.write(func() error { return nil }) }

// makeDir makes the run's directory. An attempt to start the same run may have left an older glance there.
func (g *Glance) makeDir() error {
	err := os.Mkdir(g.watch.Dir, 0o700)
	if errors.Is(err, fs.ErrExist) {
		return errors.Join(os.RemoveAll(g.watch.Dir), os.Mkdir(g.watch.Dir, 0o700))
	}
	return err
}

func (g *Glance) flush() error {
	if len(g.batch) == 0 {
		return nil
	}
	defer func() { g.batch = g.batch[:0] }()
	if err := g.watch.logSaves(g.savesLog, g.batch); err != nil {
		return err
	}
	return g.log.Append(g.batch)
}

// walk goes breadth first, and leaves out the directories that git ignores.
func (g *Glance) walk() {
	live := tree.Live().Cursor()
	defer live.Close()
	for queue := slices.Clone(g.watch.Roots); len(queue) > 0 && g.goesOn(); queue = queue[1:] {
		dir := queue[0]
		names, listed := g.list(dir)
		for _, name := range names {
			p := dir.Join(name)
			n, open, err := statIfOpen(live, p)
			switch {
			case err != nil:
				listed = false
			case !n.Exists():
			case !open || n.IsDir() && g.watch.Skip(p):
				g.add(entryOnly(p, n), nil)
			case !g.note(p, n):
				return
			case n.IsDir() && !g.watch.LowPriority(p):
				queue = append(queue, p)
			}
		}
		// The directory is looked at last, so that its ctime tells of any change to the listing.
		if n, err := tree.Live().Stat(dir); err == nil && listed {
			g.add(observedVersion{Path: dir, Version: blob.Version{Entry: n.Entry}, Listed: true}, nil)
		}
	}
}

// statIfOpen returns an entry, and whether its owner may read it. If not, the node has only what lstat tells.
// To read more, package tree would change the entry's mode for a moment, and the process may exit meanwhile,
// since nothing waits for a glance.
func statIfOpen(live *tree.Cursor, p tree.Path) (n tree.Node, open bool, err error) {
	dir, name, err := live.Parent(p)
	if err != nil {
		return n, false, err
	}
	n.Entry, err = dir.Lstat(name)
	needed := uint32(0o400)
	if n.IsDir() {
		needed = 0o500
	}
	if err != nil || n.Perm&needed != needed {
		return n, false, err
	}
	e, err := dir.Complete(name, n.Entry)
	return tree.Live().Node(p, e), true, err
}

// list returns a directory's names, unless they cannot be read or are too many.
func (g *Glance) list(dir tree.Path) (names []string, ok bool) {
	info, err := os.Lstat(string(dir))
	if err != nil || info.Size() > maxGlancedDir {
		return nil, false
	} else if info.Size() > maxAwaitedDir && !g.endWait() {
		return nil, false
	}
	names, err = tree.Live().List(dir)
	return names, err == nil
}

// note logs one entry, and reports whether the glance goes on. The first few files are simply copied, so
// that the command never waits for git's index to be read. A large one among them is dealt with afterwards.
func (g *Glance) note(p tree.Path, n tree.Node) bool {
	if g.entries++; g.entries == awaitedEntries && !g.endWait() {
		return false
	}
	switch {
	case g.entries > maxGlanced:
		return false
	case n.Kind != tree.File:
	case g.waitEnded:
		return g.noteUnlessIndexed(p, n)
	case g.copied+n.Size <= awaitedBytes:
		return g.noteWithCopy(p, n)
	default:
		g.postponed = append(g.postponed, glancedFile{p, n})
	}
	return g.add(entryOnly(p, n), nil)
}

// endWait lets the command start. After a pause it logs the postponed files once more, with their content.
// It reports whether the glance goes on.
func (g *Glance) endWait() bool {
	g.markReady()
	if <-g.resumed; !g.waitEnded {
		g.waitEnded, g.resumedAt = true, time.Now()
	}
	goesOn := g.goesOn()
	for ; goesOn && len(g.postponed) > 0; g.postponed = g.postponed[1:] {
		goesOn = g.noteUnlessIndexed(g.postponed[0].path, g.postponed[0].node)
	}
	return goesOn
}

// noteUnlessIndexed notes a file by its blob if git has it, and else as noteWithCopy does.
func (g *Glance) noteUnlessIndexed(p tree.Path, n tree.Node) bool {
	seen := entryOnly(p, n)
	if n.Size > maxKept {
		return g.add(seen, nil)
	} else if seen.Git = g.watch.Indexed(p, n.Entry); seen.Git != "" {
		return g.add(seen, nil)
	}
	return g.noteWithCopy(p, n)
}

// noteWithCopy notes a file, with its content if the budget allows.
func (g *Glance) noteWithCopy(p tree.Path, n tree.Node) bool {
	var data []byte
	budget := int64(glanceBudget)
	if g.watch.changedInSession(n.Entry) {
		budget *= 2 // the user is working on this file, so older ones must not crowd it out
	}
	if n.Size <= maxGlancedFile && g.copied+n.Size <= budget {
		g.copied += n.Size
		data, _ = readMergeable(p, n)
	}
	return g.add(entryOnly(p, n), data)
}

func entryOnly(p tree.Path, n tree.Node) observedVersion {
	return observedVersion{Path: p, Version: blob.Version{Entry: n.Entry}}
}

// add logs a version whose content, unless that is nil, is data. It reports whether the glance goes on.
func (g *Glance) add(seen observedVersion, data []byte) bool {
	return g.write(func() (err error) {
		if data != nil {
			n := tree.Node{Entry: seen.Version.Entry, Content: tree.Node{}.WithBytes(data).Content}
			if seen.Version, err = g.blobs.Keep(n); err != nil {
				return err
			}
		}
		if g.batch = append(g.batch, seen); len(g.batch) < glanceBatch {
			return nil
		}
		return g.flush()
	})
}
