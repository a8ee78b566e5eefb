// Package base remembers, for each path that a session touches, the real version that its change
// started from. On overlay the lower layer is the live directory, so that version is gone once the
// user saves the file, unless it was kept here first.
package base

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/outline"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Record is what is known of one path's base. Its field names are stored.
type Record struct {
	Path tree.Path
	// Versions are those that the session may have started from, oldest first. With none, there was
	// nothing at the path.
	Versions []blob.Version
	// Uses says, for each of Versions, whether the session read it. Uses may be shorter than Versions;
	// the missing values are UseUnknown.
	Uses []Use
	// Watched is the start of the run whose watcher may yet report more of the session's reads, or 0.
	Watched int64
	// Unsure means that the session may also have started from a version that nobody saw.
	Unsure bool
	// MissedStart, with Unsure, means that only the version from the run's start was missed. A version that
	// the session is seen to read is then as good a base as in any other record.
	MissedStart bool
	// MergedInto is the name that the session has given the file, if the last of Versions was merged into it
	// there. Only a read of that name shows whether the session has seen that version.
	MergedInto tree.Path
	// Listed means that every entry that was below this directory has a record.
	Listed bool
	// Same is the stamp that the head had when its content was found equal to the only version.
	Same tree.Stamp
	// Landed means that the version is one that the session itself wrote and committed. If the session
	// then removes the file, overlayfs may leave no whiteout, because overlayfs has not noticed that the
	// path now exists in the lower layer.
	Landed bool
	// Removed means that the session has removed its file while there was no real one, which leaves no whiteout either.
	Removed bool
	// From, in a Landed record, is the Origin of the base that the commits started from.
	From tree.Stamp
	// Drop, in the log, removes the path's record.
	Drop bool
	// Added, in the log, makes this a list of additions, and no record of Path itself. It holds names in that
	// directory, joined by slashes.
	Added string
}

// Of returns the record of a path whose base is v.
func Of(p tree.Path, v blob.Version) Record {
	if !v.Entry.Exists() {
		return Record{Path: p}
	}
	return Record{Path: p, Versions: []blob.Version{v}}
}

// Origin identifies the real version that the record goes back to.
func (r Record) Origin() tree.Stamp {
	if r.Landed || len(r.Versions) == 0 {
		return r.From
	}
	return r.Versions[0].Entry.Stamp()
}

// SameVersions reports whether two records describe the same versions, even if their stamps differ.
func (r Record) SameVersions(o Record) bool {
	sameStored := func(a, b blob.Version) bool {
		sameEntry := a.Entry.Kind == b.Entry.Kind && a.Entry.Size == b.Entry.Size && a.Entry.Perm == b.Entry.Perm
		return a.Ref == b.Ref && sameEntry
	}
	return r.Drop == o.Drop && r.Landed == o.Landed && slices.EqualFunc(r.Versions, o.Versions, sameStored)
}

// allBelowRecorded reports whether no real entry below the record's path is left to be recorded.
func (r Record) allBelowRecorded() bool { return r.Listed || !r.hasDir() }

func (r Record) hasDir() bool {
	return slices.ContainsFunc(r.Versions, func(v blob.Version) bool { return v.Entry.IsDir() })
}

var ledgerFormat = store.Format[[]Record]{Name: "bases", Version: 1}

// A Ledger holds a session's records. The caller must hold the session's lock.
type Ledger struct {
	log     *store.Log[[]Record]
	path    string
	blobs   *blob.Store
	records map[tree.Path]*Record
	// added has the names of the additions in each directory, sorted unless unsorted has the directory.
	added    map[tree.Path][]string
	unsorted map[tree.Path]bool

	// former has the versions of records that have been replaced.
	former map[tree.Path][]blob.Version
	// watched has the paths of the records whose Watched is set.
	watched map[tree.Path]bool
	// stale means that the log may have records that have not been read.
	stale bool
	// atLeast is the size below which the log counts as damaged.
	atLeast int64
	// err is the error of the last load.
	err error
	// unsaved says why records are not stored. Those set since then last only until the next Expect.
	unsaved error
}

// Open returns the ledger in a session's directory, not yet read.
func Open(dir string, blobs *blob.Store) *Ledger {
	path := filepath.Join(dir, "bases")
	return &Ledger{
		log: ledgerFormat.Log(path), path: path, blobs: blobs, stale: true,
		records: map[tree.Path]*Record{}, former: map[tree.Path][]blob.Version{},
		added: map[tree.Path][]string{}, unsorted: map[tree.Path]bool{},
	}
}

// Expect tells the ledger that other processes may have added records, and that the log must be at
// least size bytes long. A shorter log is an error, because a lost record would be made again from
// the real file as it is now, which may be the wrong base.
func (l *Ledger) Expect(size int64) {
	if l.unsaved != nil {
		*l = *Open(filepath.Dir(l.path), l.blobs)
	}
	l.stale, l.atLeast = true, size
}

// KeepInMemory keeps new records in memory until the next Expect. That is enough for a command that
// only reads. Meanwhile Sync fails with the error why.
func (l *Ledger) KeepInMemory(why error) { l.unsaved = why }

// Unsaved returns why records are only in memory, after a full disk or KeepInMemory, or else nil.
func (l *Ledger) Unsaved() error { return l.unsaved }

// load reads the log when a record is first needed, so that discarding or forking a large session
// need not read it. Get and Paths cannot return a read error, so the ledger remembers the error, and
// Set and Sync return it.
func (l *Ledger) load() error {
	if l.stale {
		if l.stale, l.err = false, l.log.Read(l.applyBatch); l.err == nil && l.log.Size() < l.atLeast {
			l.err = store.Damaged(l.path, "is missing or cut short")
		}
		l.sortAdded()
	}
	return l.err
}

// ReadAhead reads the log now. An error is kept for the next use.
func (l *Ledger) ReadAhead() { _ = l.load() }

// CopyTo gives another session, in dir, the same records.
func (l *Ledger) CopyTo(dir string) error {
	log, err := tree.Live().Stat(tree.Path(l.path))
	if err != nil {
		return err
	}
	return tree.Live().Put(tree.Path(dir).Join(filepath.Base(l.path)), log)
}

func (l *Ledger) applyBatch(records []Record) {
	for i, r := range records {
		if r.Added != "" {
			l.added[r.Path], l.unsorted[r.Path] = append(l.added[r.Path], strings.Split(r.Added, "/")...), true
			continue
		}
		l.noteFormer(r)
		// A path that a list may have keeps its Drop, which hides it there.
		if r.Drop && l.added[r.Path.Dir()] == nil {
			delete(l.records, r.Path)
		} else {
			l.records[r.Path] = &records[i]
			l.noteWatched(&r)
		}
	}
}

// Size returns the length of the log, for a later Expect.
func (l *Ledger) Size() int64 { return max(l.log.Size(), l.atLeast) }

// Set stores records.
func (l *Ledger) Set(records []Record) error {
	if err := l.load(); err != nil {
		return err
	}
	defer l.sortAdded()
	for batch := range slices.Chunk(l.compact(records), 8192) {
		if l.unsaved == nil {
			if err := l.log.Append(batch); store.IsFull(err) {
				l.unsaved = err
			} else if err != nil {
				return err
			}
		}
		l.log.Skip()
		l.applyBatch(batch)
	}
	return nil
}

// Get returns a path's record. If the path has none, Get returns a record with Drop set.
func (l *Ledger) Get(p tree.Path) Record {
	_ = l.load()
	if r := l.find(p); r == addition {
		return Record{Path: p}
	} else if r != nil {
		return *r
	}
	return Record{Path: p, Drop: true}
}

// Paths returns every path that has a record, in order.
func (l *Ledger) Paths() []tree.Path { return l.PathsExcept(nil) }

// PathsExcept is Paths without the additions in some directories.
func (l *Ledger) PathsExcept(unlisted outline.Prints) (paths []tree.Path) {
	_ = l.load()
	for p := range l.all(func(dir tree.Path) bool { return !unlisted.Has(dir) }) {
		paths = append(paths, p)
	}
	slices.SortFunc(paths, tree.Path.Compare)
	return paths
}

// Sync makes the records and their contents durable.
func (l *Ledger) Sync() error {
	if err := errors.Join(l.err, l.unsaved, l.blobs.Sync()); err != nil {
		return err
	}
	if err := store.Sync(l.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return store.Sync(filepath.Dir(l.path))
}
