package head

import (
	"fmt"
	"io"
	"os"
	"time"
)

// A RunRecord says when a session's last run began and how it ended. It is the content of the run lock's file:
// a run has that file open already, and a process that waits for the lock can read it even if the session ends
// with the run.
type RunRecord struct {
	// Began is zero if no run is on record, as in a fork or in a session that an earlier release ran.
	Began time.Time
	// Ended is zero while the run lasts, and stays so if the run is killed.
	Ended  time.Time
	Status int
}

// The record has a fixed length, so that a single write replaces it, and needs no more room on a full disk.
const (
	runRecordWritten = "wouldbe run 1\n%20d %20d %4d\n"
	runRecordScanned = "wouldbe run 1\n%d %d %d\n"
)

// Store writes the record to the run lock, which the caller holds. A record that does not fit on the disk is
// left out, since that is no reason to refuse a run or to lose its status.
func (r RunRecord) Store(lock *os.File) {
	var ended int64
	if !r.Ended.IsZero() {
		ended = r.Ended.UnixNano()
	}
	_, _ = lock.WriteAt(fmt.Appendf(nil, runRecordWritten, r.Began.UnixNano(), ended, r.Status), 0)
}

// ReadRunRecord reads the record in a run lock's file. It returns the zero record if there is none.
func ReadRunRecord(lock io.ReaderAt) (r RunRecord) {
	data := make([]byte, 128)
	n, _ := lock.ReadAt(data, 0)
	var began, ended int64
	if _, err := fmt.Sscanf(string(data[:n]), runRecordScanned, &began, &ended, &r.Status); err != nil {
		return RunRecord{}
	}
	r.Began = time.Unix(0, began)
	if ended != 0 {
		r.Ended = time.Unix(0, ended)
	}
	return r
}

// Unfinished reports whether a run began and has stored no status. If the run lock is free, it was killed.
func (r RunRecord) Unfinished() bool { return !r.Began.IsZero() && r.Ended.IsZero() }

// LastRun returns the record of the session's last run, and whether that run is still going.
func LastRun(h *Handle) (record RunRecord, running bool) {
	f, err := os.Open(string(h.Dir.RunLock()))
	if err != nil {
		return RunRecord{}, false
	}
	defer f.Close()
	// If the lock is free, this process now shares it, so no run can begin while the record is read.
	running = isLockedByRun(f)
	return ReadRunRecord(f), running
}
