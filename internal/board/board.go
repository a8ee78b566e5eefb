// Package board keeps a live view of every workspace's sessions. How each run is going is cheap to read, and is
// read often. Counting changes costs as much as a review, so that is done apart, and less often.
package board

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wouldbe-cli/wouldbe/session"
)

const (
	// peekEvery and countEvery are the least pauses between two readings. A pause grows to pauseShare times what the
	// reading took.
	peekEvery, countEvery = 300 * time.Millisecond, 3 * time.Second
	pauseShare            = 10
)

// A Board is safe for concurrent use.
type Board struct {
	home      *session.Workspace
	listeners Listeners
	// peeking is held during Peek, so that an older reading never replaces a newer one.
	peeking sync.Mutex

	mu     sync.Mutex
	peeked []workspace
	err    error
	// counts are by workspace directory.
	counts map[string]count
}

// Listeners are called from the Board's own goroutines.
type Listeners struct {
	// NeedsUser gets a session that has stopped working, or waits for something new.
	NeedsUser func(session.Info)
	// Counted gets the sessions of a workspace after each count.
	Counted func([]session.Info)
}

// A workspace is one that has sessions, with those as session.Workspace.Peek gives them.
type workspace struct {
	*session.Workspace
	sessions []session.Info
}

// A count is the last result of listing a workspace.
type count struct {
	sessions []session.Info
	// stamp is the workspace's stamp from before the listing.
	stamp string
	due   time.Time
}

// New reads the sessions of all workspaces that share a state directory with home. Run keeps that up to date.
func New(home *session.Workspace, listeners Listeners) *Board {
	b := &Board{home: home, listeners: listeners, counts: map[string]count{}}
	b.Peek()
	return b
}

// Run returns when ctx ends.
func (b *Board) Run(ctx context.Context) {
	var workers sync.WaitGroup
	workers.Go(func() {
		repeat(ctx, func() time.Duration {
			began := time.Now()
			b.Peek()
			return max(peekEvery, pauseShare*time.Since(began))
		})
	})
	repeat(ctx, func() time.Duration {
		b.countWhatIsDue(ctx)
		return peekEvery
	})
	workers.Wait()
}

func repeat(ctx context.Context, work func() (pause time.Duration)) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(work()):
		}
	}
}

// A Session is one on the board.
type Session struct {
	session.Info
	// Counted is false while the fields from Changes to Size are not known.
	Counted bool
}

// Sessions returns the latest readings, by workspace and then by name. It does not wait for anything.
func (b *Board) Sessions() (all []Session, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, w := range b.peeked {
		for _, now := range w.sessions {
			counted, found := find(b.counts[w.Dir()].sessions, now)
			if !found || now.Err != nil {
				all = append(all, Session{Info: now})
				continue
			}
			if counted.Err == nil {
				counted.Running, counted.Run, counted.Attention = now.Running, now.Run, now.Run.Attention(counted.Conflicts)
			}
			all = append(all, Session{Info: counted, Counted: counted.Err == nil})
		}
	}
	return all, b.err
}

// find returns another reading of a session. A session that has ended may have left its name to a new one.
func find(among []session.Info, s session.Info) (session.Info, bool) {
	for _, other := range among {
		sameAge := other.Err != nil || other.Created.Equal(s.Created)
		if other.Name == s.Name && sameAge {
			return other, true
		}
	}
	return session.Info{}, false
}

// Peek reads at once how each run is going.
func (b *Board) Peek() {
	b.peeking.Lock()
	defer b.peeking.Unlock()
	now, err := peek(b.home)
	b.mu.Lock()
	before := b.peeked
	b.peeked, b.err = now, err
	b.mu.Unlock()
	for _, w := range now {
		i := slices.IndexFunc(before, func(old workspace) bool { return old.Dir() == w.Dir() })
		if i < 0 {
			continue
		}
		for _, s := range w.sessions {
			old, found := find(before[i].sessions, s)
			hasStopped := old.Running && !s.Running
			if found && (hasStopped || s.Run.WaitsAnew(old.Run)) {
				b.listeners.NeedsUser(s)
			}
		}
	}
}

func peek(home *session.Workspace) (found []workspace, err error) {
	all, err := home.All()
	for _, each := range all {
		names, namesErr := each.Names()
		err = errors.Join(err, namesErr)
		w := workspace{Workspace: each}
		for _, name := range names {
			if info := each.Peek(name); !errors.Is(info.Err, session.ErrNotFound) {
				w.sessions = append(w.sessions, info)
			}
		}
		if len(w.sessions) > 0 {
			found = append(found, w)
		}
	}
	slices.SortFunc(found, func(a, b workspace) int { return strings.Compare(a.Dir(), b.Dir()) })
	return found, err
}

// stamp returns a text that changes whenever a session comes or goes, a run starts or ends, or a commit is made.
func (w workspace) stamp() string {
	stamp := fmt.Sprint(w.LastLogged().UnixNano())
	for _, s := range w.sessions {
		stamp += fmt.Sprint(" ", s.Name, s.Running, s.Run.Began.UnixNano(), s.Run.WaitingSince.UnixNano())
	}
	return stamp
}

func (b *Board) countWhatIsDue(ctx context.Context) {
	b.mu.Lock()
	workspaces := b.peeked
	b.mu.Unlock()
	for _, w := range workspaces {
		// Only this goroutine writes counts, so it can read them without the lock.
		last, stamp, began := b.counts[w.Dir()], w.stamp(), time.Now()
		if stamp == last.stamp && began.Before(last.due) {
			continue
		}
		sessions, _ := w.List(ctx) // It fails only if the names cannot be read, which peek reports.
		pause := max(countEvery, pauseShare*time.Duration(len(workspaces))*time.Since(began))
		b.mu.Lock()
		b.counts[w.Dir()] = count{sessions, stamp, time.Now().Add(pause)}
		b.mu.Unlock()
		b.listeners.Counted(sessions)
	}
}
