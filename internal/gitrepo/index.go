package gitrepo

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"maps"
	"path"
	"slices"
)

// statData is what git remembers of a file to tell, without reading it, that it is unchanged.
type statData struct{ ctime, ctimeNanos, mtime, mtimeNanos, dev, ino, uid, gid, size uint32 }

// modified returns the file's mtime in nanoseconds.
func (s statData) modified() int64 { return int64(s.mtime)*1e9 + int64(s.mtimeNanos) }

// changed returns the file's ctime in nanoseconds.
func (s statData) changed() int64 { return int64(s.ctime)*1e9 + int64(s.ctimeNanos) }

type indexEntry struct {
	path string
	fileVersion
	flags    uint16 // the stage and assume-unchanged
	extended uint16 // intent-to-add and skip-worktree
	stat     statData
}

// These are the bits of an index entry's flags.
const (
	assumeUnchanged = 0x8000
	flagExtended    = 0x4000
	maskStage       = 0x3000
	maskName        = 0x0fff
)

// These are the bits of an index entry's extended flags.
const (
	skipWorktree = 0x4000
	intentToAdd  = 0x2000
)

var (
	errBadIndex = errors.New("the index is damaged or in an unknown format")
	// errSplitOrSparse marks a split or sparse index, which git must flatten first.
	errSplitOrSparse = errors.New("the index does not list every file itself")
)

// parseIndex reads index formats 2 to 4, as gitformat-index(5) gives them.
func parseIndex(data []byte, f objectFormat) ([]indexEntry, error) {
	be, fixed := binary.BigEndian, 40+f.size()+2
	if len(data) < 12+f.size() || string(data[:4]) != "DIRC" {
		return nil, errBadIndex
	}
	revision, count := be.Uint32(data[4:]), int(be.Uint32(data[8:]))
	rest := data[12 : len(data)-f.size()]
	if revision < 2 || revision > 4 || count > len(rest)/fixed {
		return nil, errBadIndex
	}
	entries, previous := make([]indexEntry, count), ""
	for i := range entries {
		if len(rest) < fixed+2 {
			return nil, errBadIndex
		}
		word := func(n int) uint32 { return be.Uint32(rest[4*n:]) }
		flags, at := be.Uint16(rest[fixed-2:]), fixed
		e := indexEntry{
			fileVersion: fileVersion{word(6), oid(hex.EncodeToString(rest[40 : fixed-2]))},
			flags:       flags &^ (flagExtended | maskName),
			stat:        statData{word(0), word(1), word(2), word(3), word(4), word(5), word(7), word(8), word(9)},
		}
		if flags&flagExtended != 0 {
			e.extended, at = be.Uint16(rest[at:]), at+2
		}
		if revision == 4 {
			strip, n := offsetVarint(rest[at:])
			if n == 0 || strip > len(previous) {
				return nil, errBadIndex
			}
			e.path, at = previous[:len(previous)-strip], at+n
		}
		length := bytes.IndexByte(rest[at:], 0)
		end := at + length + 1
		if revision != 4 {
			end = (end + 7) &^ 7
		}
		if length < 0 || end > len(rest) || len(e.path)+length > maxIndexPath {
			return nil, errBadIndex
		}
		e.path += string(rest[at : at+length])
		entries[i], previous, rest = e, e.path, rest[end:]
	}
	return entries, checkExtensions(rest)
}

const maxIndexPath = 64 << 10

func checkExtensions(rest []byte) error {
	for len(rest) > 0 {
		if len(rest) < 8 || int(binary.BigEndian.Uint32(rest[4:])) > len(rest)-8 {
			return errBadIndex
		}
		if name := string(rest[:4]); name == "link" || name == "sdir" {
			return errSplitOrSparse
		} else if name[0] < 'A' || name[0] > 'Z' {
			return errBadIndex // Only an extension whose name is in upper case may be ignored.
		}
		rest = rest[8+binary.BigEndian.Uint32(rest[4:]):]
	}
	return nil
}

func offsetVarint(b []byte) (value, n int) {
	for i, c := range b[:min(len(b), 4)] {
		value |= int(c & 0x7f)
		if c&0x80 == 0 {
			return value, i + 1
		}
		value = (value + 1) << 7
	}
	return 0, 0
}

// encodeIndex writes sorted entries without extensions: git rebuilds those caches.
func encodeIndex(entries []indexEntry, f objectFormat) []byte {
	be, revision := binary.BigEndian, uint32(2)
	if slices.ContainsFunc(entries, func(e indexEntry) bool { return e.extended != 0 }) {
		revision = 3
	}
	b := be.AppendUint32(be.AppendUint32([]byte("DIRC"), revision), uint32(len(entries)))
	for _, e := range entries {
		start, s := len(b), e.stat
		for _, word := range [...]uint32{s.ctime, s.ctimeNanos, s.mtime, s.mtimeNanos, s.dev, s.ino, e.mode, s.uid, s.gid, s.size} {
			b = be.AppendUint32(b, word)
		}
		b = append(b, e.id.raw()...)
		flags := e.flags | uint16(min(len(e.path), maskName))
		if e.extended != 0 {
			b = be.AppendUint16(be.AppendUint16(b, flags|flagExtended), e.extended)
		} else {
			b = be.AppendUint16(b, flags)
		}
		b = append(b, e.path...)
		b = append(b, make([]byte, 8-(len(b)-start)%8)...)
	}
	sum := f.hash()
	sum.Write(b)
	return sum.Sum(b)
}

// An index maps a path to its entry, or to several while it is unmerged.
type index map[string][]indexEntry

func indexOf(entries []indexEntry) index {
	x := make(index, len(entries))
	for i, e := range entries {
		if stages, ok := x[e.path]; ok {
			x[e.path] = append(stages, e)
		} else {
			x[e.path] = entries[i : i+1 : i+1]
		}
	}
	return x
}

func sameEntries(a, b []indexEntry) bool {
	return slices.EqualFunc(a, b, func(x, y indexEntry) bool {
		return x.fileVersion == y.fileVersion && x.flags == y.flags && x.extended == y.extended
	})
}

// differences lists, sorted, the paths at which two indexes differ by more than stat data.
func (x index) differences(y index) []string {
	var paths []string
	for p, entries := range x {
		if !sameEntries(entries, y[p]) {
			paths = append(paths, p)
		}
	}
	for p := range y {
		if x[p] == nil {
			paths = append(paths, p)
		}
	}
	slices.Sort(paths)
	return paths
}

// holds reports whether the index has just v at path, with no conflict.
func (x index) holds(path string, v fileVersion) bool {
	entries := x[path]
	if len(entries) == 0 {
		return v == fileVersion{}
	}
	return entries[0].flags&maskStage == 0 && entries[0].fileVersion == v
}

// ignoresWorkTree reports whether git takes the file at path to be as the index has it, without looking.
func (x index) ignoresWorkTree(path string) bool {
	return slices.ContainsFunc(x[path], func(e indexEntry) bool { return e.flags&assumeUnchanged != 0 || e.extended&skipWorktree != 0 })
}

func entriesOf(path string, v fileVersion) []indexEntry {
	if v == (fileVersion{}) {
		return nil
	}
	return []indexEntry{{path: path, fileVersion: v}}
}

func setEntries(x index, path string, entries []indexEntry) {
	x[path] = entries
	if entries == nil {
		delete(x, path)
	}
}

// sortedEntries returns the entries of an index in order, for encodeIndex. indexTime is when the index
// that they came from was written. Git distrusts the stat data of an entry that is as new as its index,
// and writing a newer index would end that distrust. So, as git does, sortedEntries sets the size of such
// an entry to 0.
func sortedEntries(x index, indexTime int64) []indexEntry {
	entries := make([]indexEntry, 0, len(x))
	for _, p := range slices.Sorted(maps.Keys(x)) {
		for _, e := range x[p] {
			if int64(e.stat.mtime) >= indexTime/1e9 {
				e.stat.size = 0
			}
			entries = append(entries, e)
		}
	}
	return entries
}

// removeDirFileClashes removes from x each of candidates that would make one name both a file and a
// directory, and returns the removed paths.
func removeDirFileClashes(x index, candidates []string) (dropped []string) {
	dirs := map[string]bool{}
	for p := range x {
		for dir := path.Dir(p); len(dir) < len(p) && !dirs[dir]; p, dir = dir, path.Dir(dir) {
			dirs[dir] = true
		}
	}
	for _, p := range candidates {
		clash := dirs[p]
		for i := range len(p) {
			clash = clash || p[i] == '/' && x[p[:i]] != nil
		}
		if clash && x[p] != nil {
			delete(x, p)
			dropped = append(dropped, p)
		}
	}
	return dropped
}
