// Package activity records what a session's commands did besides changing files.
package activity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/store"
)

const (
	// A run records this many different hosts and paths. Past that, the record says it is incomplete.
	maxHosts, maxPaths = 100_000, 1_000_000
	// Events are gathered for this long before they are saved, so that a build does not cost a write for each file.
	flushDelay = 50 * time.Millisecond
)

// A Record is the activity of some runs. Its lists are sorted.
type Record struct {
	Hosts []Host
	// Programs were run, and Files were read or listed.
	Programs, Files []string
	// Traced tells whether any run recorded paths, and Proxied whether any recorded hosts.
	Traced, Proxied bool
	Incomplete      bool
}

// A Host is a destination, as HOST:PORT, with counts of connections.
type Host struct {
	Name             string
	Reached, Refused int
}

func logAt(path string) *store.Log[Record] {
	return store.Format[Record]{Name: "activity", Version: 1}.Log(path)
}

// Read returns all that is recorded in a file, which need not exist.
func Read(path string) (Record, error) {
	var all Record
	hosts := hostCounts{}
	err := logAt(path).Read(func(r Record) {
		for _, h := range r.Hosts {
			hosts.add(h)
		}
		all.Programs = append(all.Programs, r.Programs...)
		all.Files = append(all.Files, r.Files...)
		all.Traced = all.Traced || r.Traced
		all.Proxied = all.Proxied || r.Proxied
		all.Incomplete = all.Incomplete || r.Incomplete
	})
	all.Hosts = hosts.sorted()
	for _, list := range []*[]string{&all.Programs, &all.Files} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return all, err
}

type hostCounts map[string]Host

func (t hostCounts) add(h Host) {
	t[h.Name] = Host{h.Name, t[h.Name].Reached + h.Reached, t[h.Name].Refused + h.Refused}
}

func (t hostCounts) sorted() []Host {
	return slices.SortedFunc(maps.Values(t), func(a, b Host) int { return cmp.Compare(a.Name, b.Name) })
}

// Use is what was done with a path.
type Use uint8

// The uses.
const (
	Ran Use = iota
	WasRead
)

type pathUse struct {
	use  Use
	path string
}

// A Recorder appends one run's activity to a file. It is safe for concurrent use.
type Recorder struct {
	mu           sync.Mutex
	log          *store.Log[Record]
	hosts        hostCounts
	paths        map[pathUse]struct{}
	unsaved      Record
	unsavedHosts hostCounts
	timer        *time.Timer // set while something is unsaved
	err          error
}

// NewRecorder starts the record of a run that traces paths, or has a proxy, or both.
func NewRecorder(path string, traced, proxied bool) *Recorder {
	r := &Recorder{log: logAt(path), hosts: hostCounts{}, unsavedHosts: hostCounts{}, paths: map[pathUse]struct{}{}}
	r.unsaved = Record{Traced: traced, Proxied: proxied}
	r.save()
	return r
}

// Host counts a connection.
func (r *Recorder) Host(name string, reached bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before, known := r.hosts[name]
	if !known && len(r.hosts) >= maxHosts {
		r.unsaved.Incomplete = true
		r.saveSoon()
		return
	}
	h, first := Host{Name: name, Refused: 1}, before.Refused == 0
	if reached {
		h, first = Host{Name: name, Reached: 1}, before.Reached == 0
	}
	r.hosts.add(h)
	r.unsavedHosts.add(h)
	if first {
		r.save() // Save at once, so that whoever has seen the request fail can find it in the record.
	} else {
		r.saveSoon()
	}
}

// Path notes a use of a path.
func (r *Recorder) Path(use Use, path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.paths[pathUse{use, path}]; known {
		return
	}
	r.saveSoon()
	if len(r.paths) >= maxPaths {
		r.unsaved.Incomplete = true
		return
	}
	r.paths[pathUse{use, path}] = struct{}{}
	list := [...]*[]string{Ran: &r.unsaved.Programs, WasRead: &r.unsaved.Files}[use]
	*list = append(*list, path)
}

func (r *Recorder) saveSoon() {
	if r.timer == nil {
		r.timer = time.AfterFunc(flushDelay, r.flush)
	}
}

func (r *Recorder) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timer != nil {
		r.save()
	}
}

func (r *Recorder) save() {
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
	r.unsaved.Hosts = r.unsavedHosts.sorted()
	err := r.log.Append(r.unsaved)
	r.err = cmp.Or(r.err, err)
	r.unsaved, r.unsavedHosts = Record{Incomplete: err != nil}, hostCounts{}
}

// Close saves what is left, and returns the hosts of this run alone.
func (r *Recorder) Close() ([]Host, error) {
	r.flush()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return r.hosts.sorted(), fmt.Errorf("the record of activity is incomplete: %w", r.err)
	}
	return r.hosts.sorted(), nil
}
