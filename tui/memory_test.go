package tui

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// files maps paths to contents.
type files map[string]string

// A memory is a workspace with one session, both held in maps.
type memory struct {
	sync.Mutex
	real, head files
	// base holds the common ancestor of each path that is in conflict.
	base files
	// extra are listed as they are, for what is not a plain file.
	extra   []Change
	history [][2]files
	running bool
	state   []byte
	asking  []string
	calls   []string
	// gate, if set, holds up List until it is closed. refusal fails the next commit.
	gate    chan struct{}
	refusal error
}

func newMemory(real, head files) *memory {
	return &memory{real: maps.Clone(real), head: maps.Clone(head), base: files{}}
}

func (m *memory) with(f func()) {
	m.Lock()
	defer m.Unlock()
	f()
}

func (m *memory) called(format string, args ...any) error {
	m.with(func() { m.calls = append(m.calls, fmt.Sprintf(format, args...)) })
	return nil
}

func (m *memory) fingerprint(path string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(m.real[path]+"\x00"+m.head[path])))
}

func (m *memory) changes() []Change {
	all := maps.Clone(m.real)
	maps.Copy(all, m.head)
	changes := slices.Clone(m.extra)
	for path := range all {
		before, existed := m.real[path]
		after, exists := m.head[path]
		if existed == exists && before == after {
			continue
		}
		c := Change{Path: path, Status: Modified, Section: SectionEdit, Fingerprint: m.fingerprint(path),
			Before: Version{Kind: tree.File, Perm: 0o644, Size: int64(len(before))},
			After:  Version{Kind: tree.File, Perm: 0o644, Size: int64(len(after))}}
		if !existed {
			c.Status, c.Before = Added, Version{}
		} else if !exists {
			c.Status, c.Section, c.After = Deleted, SectionDeleted, Version{}
		}
		switch _, conflict := m.base[path]; {
		case conflict:
			c.Section, c.Conflict = SectionConflict, "you and the session changed the same lines"
		case strings.HasSuffix(path, ".bashrc"):
			c.Section, c.Flags = SectionFlagged, []string{"runs whenever a shell starts"}
		case strings.HasSuffix(path, "-lock.json"):
			c.Generated = true
		case strings.HasPrefix(path, "node_modules/"):
			c.Fold = "node_modules"
		case strings.HasPrefix(path, "/tmp/"):
			c.Section, c.Fold = SectionScratch, "/tmp"
		}
		changes = append(changes, c)
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Or(cmp.Compare(a.Section, b.Section), cmp.Compare(a.Path, b.Path)) })
	return changes
}

func (m *memory) Sessions(context.Context) ([]SessionInfo, error) {
	return []SessionInfo{
		{Name: "s", Command: "claude", Created: time.Now().Add(-time.Hour), Changes: 3},
		{Name: "other", Command: "npm install", Running: true, Created: time.Now(), Changes: -1},
	}, nil
}

func (m *memory) Open(_ context.Context, name string) (Session, error) {
	if name == "missing" {
		return nil, errors.New("no such session")
	}
	return m, m.called("open %s", name)
}

func (m *memory) List(ctx context.Context) (l Listing, _ error) {
	if m.gate != nil {
		select {
		case <-m.gate:
		case <-ctx.Done():
			return l, ctx.Err()
		}
	}
	m.with(func() {
		l = Listing{Name: "s", Command: "claude 'add retries'", Running: m.running, Changes: m.changes()}
	})
	return l, nil
}

func (m *memory) Content(_ context.Context, c Change) (Content, error) {
	m.Lock()
	defer m.Unlock()
	if c.Status == Renamed {
		return Content{Before: []byte("same\n"), After: []byte("same\n")}, nil
	}
	if c.Fingerprint != m.fingerprint(c.Path) {
		return Content{}, errors.New("it changed")
	}
	before, after := []byte(m.real[c.Path]), []byte(m.head[c.Path])
	if !diff.IsText(before) || !diff.IsText(after) {
		return Content{Binary: true}, nil
	}
	base, conflict := m.base[c.Path]
	return Content{Before: before, After: after, Mergeable: conflict, Base: []byte(base)}, nil
}

func (m *memory) move(picks []Pick, from, to *files, part func(*Part) []byte) (Outcome, error) {
	m.Lock()
	defer m.Unlock()
	if err := m.refusal; err != nil {
		m.refusal = nil
		return Outcome{}, err
	}
	for _, p := range picks {
		if p.Fingerprint != m.fingerprint(p.Path) {
			return Outcome{}, hint.New(p.Path+" changed after it was shown", "look at it again")
		}
	}
	m.history = append(m.history, [2]files{maps.Clone(m.real), maps.Clone(m.head)})
	for _, p := range picks {
		if content, exists := (*from)[p.Path]; p.Part != nil {
			(*to)[p.Path] = string(part(p.Part))
		} else if exists {
			(*to)[p.Path] = content
		} else {
			delete(*to, p.Path)
		}
	}
	return Outcome{Ended: !m.running && len(m.changes()) == 0}, nil
}

func (m *memory) Commit(_ context.Context, picks []Pick, _ Progress) (Outcome, error) {
	return m.move(picks, &m.head, &m.real, func(p *Part) []byte { return p.Chosen })
}

func (m *memory) Discard(_ context.Context, picks []Pick, _ Progress) (Outcome, error) {
	return m.move(picks, &m.real, &m.head, func(p *Part) []byte { return p.Remaining })
}

func (m *memory) Undo(context.Context) error {
	m.Lock()
	defer m.Unlock()
	last := len(m.history) - 1
	if last < 0 {
		return errors.New("there is nothing to undo")
	}
	m.real, m.head, m.history = m.history[last][0], m.history[last][1], m.history[:last]
	return nil
}

func (m *memory) Resolve(_ context.Context, path, _ string, content []byte) error {
	m.with(func() { m.head[path] = string(content); delete(m.base, path) })
	return nil
}

func (m *memory) Take(_ context.Context, path, _ string, side Side) error {
	m.with(func() {
		if delete(m.base, path); side == Mine {
			m.head[path] = m.real[path]
		}
	})
	return nil
}

// typeLine stands for an editor: it reads a line from the terminal, which must be back to normal.
func typeLine(t Terminal) (string, error) {
	fmt.Fprint(t.Out, "editor> ")
	return bufio.NewReader(t.In).ReadString('\n')
}

func (m *memory) Edit(_ context.Context, t Terminal, path string) error {
	line, err := typeLine(t)
	m.with(func() { m.head[path] = line })
	return err
}

func (m *memory) EditText(_ context.Context, t Terminal, _ string, text []byte) ([]byte, error) {
	line, err := typeLine(t)
	if line == "\n" {
		return text, err
	}
	return []byte(line), err
}

func (m *memory) Shell(ctx context.Context, t Terminal) error { return m.Edit(ctx, t, "from-shell") }

func (m *memory) Check(_ context.Context, _ Terminal, picks []Pick, command string) error {
	for _, p := range picks {
		if p.Part != nil && bytes.Contains(p.Part.Chosen, []byte(command)) {
			return nil
		}
	}
	return errors.New("exit status 1")
}

func (m *memory) Checkpoints(context.Context) ([]Checkpoint, error) {
	return []Checkpoint{{Name: "start", Time: time.Now().Add(-time.Hour)}, {Name: "cp1", Label: "tests pass", Time: time.Now(), Changes: 1}}, nil
}

func (m *memory) Step(_ context.Context, checkpoint string) (Reader, error) {
	return newMemory(files{}, files{"made-in-" + checkpoint: "long ago\n"}), nil
}

func (m *memory) Rewind(_ context.Context, checkpoint string) error {
	return m.called("rewind %s", checkpoint)
}

func (m *memory) Fork(_ context.Context, checkpoint, name string) error {
	return m.called("fork %s %s", checkpoint, name)
}

func (m *memory) Activity(context.Context) (Activity, error) {
	return Activity{Hosts: []Host{{"api.test:443", 12, 0}, {"ads.test:443", 0, 3}}, Programs: []string{"/usr/bin/git"}}, nil
}

func (m *memory) Asking(context.Context) (hosts []string, _ error) {
	m.with(func() { hosts = slices.Clone(m.asking) })
	return hosts, nil
}

func (m *memory) Answer(_ context.Context, host string, allow bool) error {
	m.with(func() { m.asking = slices.DeleteFunc(m.asking, func(h string) bool { return h == host }) })
	return m.called("answer %s %v", host, allow)
}

func (m *memory) LoadState() (state []byte, _ error) {
	m.with(func() { state = m.state })
	return state, nil
}

func (m *memory) SaveState(state []byte) error {
	m.with(func() { m.state = state })
	return nil
}

// numbered makes "line 1" to "line n", with some lines replaced.
func numbered(n int, replace map[int]string) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		b.WriteString(cmp.Or(replace[i], fmt.Sprint("line ", i)) + "\n")
	}
	return b.String()
}

// sample has some of everything.
func sample() *memory {
	const client = `package fetch

import (
	"fmt"
	"net/http"
)

// Get returns the response for url.
func Get(url string) (*http.Response, error) {
	resp, err := http.Get(url)
	if err != nil {
		return nil, fmt.Errorf("get: %w", err)
	}
	return resp, nil
}

// Timeout is in seconds.
const Timeout = 10
`
	m := newMemory(files{
		"src/fetch/client.go": client, "thesis.tex": "years of work\n", "/home/u/.bashrc": "alias l=ls\n",
		"config.toml": "[server]\nport = 9090\nhost = \"a\"\n", "logo.png": "\x00old", "docs/日本語.md": "# 題\n古い文章です\n",
	}, files{
		"src/fetch/client.go": strings.NewReplacer("Get(url string)", "Get(url string, tries int)", "= 10", "= 30",
			"\tif err != nil {", "\tfor ; err != nil && tries > 1; tries-- { // the server may be restarting, so try again\n\t\tresp, err = http.Get(url)\n\t}\n\tif err != nil {").Replace(client),
		"src/fetch/retry.go": "package fetch\n", "src/main.go": "package main\n", "/home/u/.bashrc": "alias l=ls\nexport PATH=~/bin:$PATH\n",
		"config.toml": "[server]\nport = 443\nhost = \"a\"\n", "logo.png": "\x00newer", "docs/日本語.md": "# 題\n新しい文章です\n\x1b[8mhidden",
		"/tmp/a": "1", "/tmp/b": "2",
	})
	m.base["config.toml"] = "[server]\nport = 80\nhost = \"a\"\n"
	for i := range 3000 {
		m.head[fmt.Sprintf("node_modules/pkg%d/file%d.js", i/30, i)] = numbered(40, nil)
	}
	file := Version{Kind: tree.File, Perm: 0o644}
	m.extra = []Change{
		{Path: ".git", Status: Modified, Section: SectionRepository, Summary: []string{"main: 2 new commits", "  1a2b3c4 Add retries"}},
		{Path: "latest", Status: Added, Section: SectionEdit, After: Version{Kind: tree.Symlink, Target: "v2"}},
		{Path: "pkg/a.go", OldPath: "lib/a.go", MovedFrom: "lib", MovedTo: "pkg", Status: Renamed, Section: SectionEdit, Before: file, After: file},
		{Path: "pkg/c.go", OldPath: "lib/c.go", MovedFrom: "lib", MovedTo: "pkg", Status: Renamed, Section: SectionEdit, Before: file, After: file},
		{Path: "pkg/b.go", OldPath: "lib/b.go", MovedFrom: "lib", MovedTo: "pkg", Edited: true, Status: Renamed, Section: SectionEdit, Before: file, After: Version{Kind: tree.File, Perm: 0o755}},
	}
	return m
}
