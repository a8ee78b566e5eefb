package agent

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// TranscriptDirs returns the patterns of Transcripts that name one directory each.
func (s State) TranscriptDirs() []string {
	return slices.DeleteFunc(slices.Clone(s.Transcripts), func(pattern string) bool { return strings.Contains(pattern, "*") })
}

// IsTranscript reports whether p is in a place where an agent keeps its conversations.
func (s State) IsTranscript(p tree.Path) bool { return anyCovers(s.Transcripts, p) }

// SaveTranscript gives the real file what the session's version has gained. A file that the session has emptied or
// cut short stays as it is. runStart is the ctime from which a file counts as written during the last run.
func (s State) SaveTranscript(p tree.Path, own tree.Node, runStart int64) error {
	if own.Kind != tree.File || own.Size == 0 || anyCovers(s.Private, p) || isDatabaseJournal(p) {
		return nil
	}
	if err := os.MkdirAll(string(p.Dir()), 0o700); err != nil {
		return err
	}
	real, err := tree.Live().Stat(p)
	if err == nil && !real.Exists() {
		return putDurably(p, own)
	} else if err != nil || real.Kind != tree.File {
		return err
	}
	agree, err := startAlike(own, real)
	isDatabase := strings.HasSuffix(string(p), ".db")
	switch {
	case err != nil || agree && own.Size <= real.Size:
		return err
	case agree && !isDatabase:
		return appendRest(p, own, real.Size)
	case own.Ctime < runStart:
		return nil // The real file is the later one.
	}
	return replaceTranscript(p, own, real, runStart)
}

// replaceTranscript is for a file that the session has rewritten. Where either version may have something that the
// other lacks, both are kept.
func replaceTranscript(p tree.Path, own, real tree.Node, runStart int64) error {
	beside := func(word string) tree.Path { return p + tree.Path("."+word+"-"+strconv.FormatInt(runStart/1e9, 10)) }
	bothChanged, isLog := real.Ctime >= runStart, strings.HasSuffix(string(p), ".jsonl")
	if journal, _ := tree.Live().Stat(p + "-wal"); journal.Exists() {
		return putDurably(beside("session"), own) // A database that is open cannot be replaced.
	}
	if bothChanged || isLog {
		if err := putDurably(beside("before"), real); err != nil {
			return err
		}
	}
	return putDurably(p, own)
}

// isDatabaseJournal reports whether p belongs to one copy of an SQLite file, and would damage any other.
func isDatabaseJournal(p tree.Path) bool {
	return slices.ContainsFunc([]string{".db-wal", ".db-shm", ".db-journal"}, func(suffix string) bool { return strings.HasSuffix(string(p), suffix) })
}

// startAlike reports whether the shorter of two files is the start of the longer.
func startAlike(a, b tree.Node) (bool, error) {
	var sums [2][]byte
	for i, n := range []tree.Node{a, b} {
		stream, err := n.Open()
		if err != nil {
			return false, err
		}
		hash := sha256.New()
		_, err = io.Copy(hash, io.NewSectionReader(stream, 0, min(a.Size, b.Size)))
		if err := errors.Join(err, stream.Close()); err != nil {
			return false, err
		}
		sums[i] = hash.Sum(nil)
	}
	return slices.Equal(sums[0], sums[1]), nil
}

// appendRest writes in place, since an agent outside may have the file open.
func appendRest(p tree.Path, own tree.Node, from int64) error {
	stream, err := own.Open()
	if err != nil {
		return err
	}
	defer stream.Close()
	f, err := os.OpenFile(string(p), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, io.NewSectionReader(stream, from, own.Size-from))
	return errors.Join(err, f.Sync(), f.Close())
}

// putDurably syncs the file, because the session's copy is dropped afterwards.
func putDurably(p tree.Path, n tree.Node) error {
	n.Perm, n.Xattrs = n.Perm&0o644|0o400, ""
	if err := tree.Live().Put(p, n); err != nil {
		return err
	}
	f, err := os.Open(string(p))
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
