package agent

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A pair is one shared file, and a second directory that stands for the session's view of it.
type pair struct {
	*testing.T
	Sharer
	view       *tree.Root
	head, real string
	clock      time.Time
}

const absent = "(absent)"

func newPair(t *testing.T, kind Kind, content string) *pair {
	home, view := testenv.Dir(t), testenv.Dir(t)
	p := &pair{T: t, head: view + "/file", real: home + "/file", clock: time.Now().Add(-time.Hour)}
	p.view = &tree.Root{Real: tree.Path(view), At: tree.Path(home)}
	p.Ledger = filepath.Join(testenv.Dir(t), "ledger")
	p.Files = []File{{
		Kind: kind, Path: tree.Path(p.real), Real: tree.Path(p.real),
		SharedKeys: []string{"account", "n", "projects.*.last*"}, ReviewedKeys: []string{"servers.*", "projects.*.tools"},
	}}
	p.save(p.real, content)
	p.save(p.head, content)
	p.sync()
	return p
}

func (p *pair) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// save replaces a file by rename, with a later time than the last.
func (p *pair) save(path, content string) {
	p.Helper()
	if content == absent {
		p.check(os.RemoveAll(path))
		return
	}
	p.clock = p.clock.Add(time.Second)
	p.check(os.WriteFile(path+".tmp", []byte(content), 0o600))
	p.check(os.Chtimes(path+".tmp", p.clock, p.clock))
	p.check(os.Rename(path+".tmp", path))
}

func (p *pair) sync()   { p.Helper(); p.check(p.Begin(p.view, p.view.Put)) }
func (p *pair) finish() { p.Helper(); p.check(p.Finish(p.view)) }

func read(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return absent
	}
	return string(data)
}

func (p *pair) holds(path, want string) {
	p.Helper()
	if got := read(path); got != want {
		p.Errorf("%s holds %q, want %q", map[string]string{p.head: "the session", p.real: "the real file"}[path], got, want)
	}
}

func TestWatchSharesALoginBothWays(t *testing.T) {
	p := newPair(t, Login, absent)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() { p.Watch(ctx, p.view, ctx.Err); close(done) }()
	for _, step := range [][3]string{{p.head, p.real, "1"}, {p.real, p.head, "2"}, {p.head, p.real, "3"}, {p.real, p.head, absent}} {
		p.save(step[0], step[2])
		for deadline := time.Now().Add(20 * time.Second); read(step[1]) != step[2] && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		p.holds(step[1], step[2])
	}
	cancel()
	<-done
}

func TestAfterACrashTheNewerLoginWins(t *testing.T) {
	for _, sessionLast := range []bool{true, false} {
		p := newPair(t, Login, "old")
		first, last := p.head, p.real
		if sessionLast {
			first, last = last, first
		}
		p.save(first, "spent")
		p.save(last, "newest")
		p.finish()
		p.holds(p.real, "newest")
	}
}

func TestRewoundLoginStaysIn(t *testing.T) {
	p := newPair(t, Login, "old")
	p.save(p.head, "new")
	p.finish()
	p.save(p.head, "old")
	p.finish()
	p.holds(p.real, "new")
	p.sync()
	p.holds(p.real, "new")
	p.holds(p.head, "new")
}

func TestSessionCannotDestroyALogin(t *testing.T) {
	for _, content := range []string{absent, "", `{"token":`, "\x00\x00"} {
		p := newPair(t, Login, "good")
		p.save(p.head, content)
		p.sync()
		p.holds(p.head, content)
		p.finish()
		p.holds(p.real, "good")
		p.sync()
		p.holds(p.head, "good")
	}
}

func TestSymlinkInTheSessionIsNotFollowed(t *testing.T) {
	p := newPair(t, Login, "good")
	p.save(p.real+".secret", "secret")
	p.save(p.head, absent)
	p.check(os.Symlink(p.real+".secret", p.head))
	p.save(p.real, "newer")
	p.sync()
	p.holds(p.real, "newer")
	p.holds(p.real+".secret", "secret")
}

func TestHistoryGainsFromBothSides(t *testing.T) {
	p := newPair(t, History, "a\n")
	p.save(p.real, "a\nb\nmine\n")
	p.save(p.head, "a\nb\na\nhal") // b showed through before the session wrote
	p.sync()
	p.holds(p.real, "a\nb\nmine\na\n")
	p.save(p.head, "a\nb\na\nhalf\n")
	p.sync()
	p.save(p.head, "half\ntrimmed\n")
	p.finish()
	p.holds(p.real, "a\nb\nmine\na\nhalf\ntrimmed\n")
	p.sync()
	p.holds(p.head, read(p.real))
}

func (p *pair) pending(before, after string) {
	p.Helper()
	edit, ok, err := p.Pending(tree.Path(p.real), p.view)
	p.check(err)
	old, _ := edit.Old.Bytes()
	next, _ := edit.New.Bytes()
	if !ok || compact(old) != before || compact(next) != after {
		p.Errorf("pending: %s to %s, want %s to %s", compact(old), compact(next), before, after)
	}
}

func TestKeyedFile(t *testing.T) {
	p := newPair(t, Keyed, "{\r\n\t\"z\": 1.50,\r\n\t\"n\": 1\r\n}\r\n")
	p.save(p.head, `{"n":2,"z":1.50,"unknown":"cmd","projects":{"/a.b":{"tools":[],"lastRun":"<x>"}},"servers":{}}`)
	p.sync()
	const shared = `{"z":1.50,"n":2,"projects":{"/a.b":{"lastRun":"<x>"}}`
	p.holds(p.real, "{\r\n\t\"z\": 1.50,\r\n\t\"n\": 2,\r\n\t\"projects\": {\r\n\t\t\"/a.b\": {\r\n\t\t\t\"lastRun\": \"<x>\"\r\n\t\t}\r\n\t}\r\n}\r\n")
	p.pending(shared+"}", shared+"}")

	p.save(p.head, `{"servers":{"its":1}}`)
	p.save(p.real, shared+`,"servers":{"mine":1}}`)
	p.finish()
	p.holds(p.real, shared+`,"servers":{"mine":1}}`)
	p.pending(shared+`,"servers":{"mine":1}}`, shared+`,"servers":{"mine":1,"its":1}}`)
	p.sync()
	p.pending(shared+`,"servers":{"mine":1}}`, shared+`,"servers":{"mine":1,"its":1}}`)

	// The base then differs from the real file, which makes it a conflict.
	p.save(p.real, `{"servers":{"mine":1,"its":2}}`)
	p.pending(`{"servers":{"mine":1}}`, `{"servers":{"mine":1,"its":1}}`)
}

func TestSpoiltKeyedFileIsAnOrdinaryChange(t *testing.T) {
	for _, content := range []string{absent, "", "[]", `{"n":`} {
		p := newPair(t, Keyed, `{"n":1}`)
		p.save(p.head, content)
		p.finish()
		p.holds(p.real, `{"n":1}`)
		if _, ok, err := p.Pending(tree.Path(p.real), p.view); ok || err != nil {
			t.Errorf("%q: %v, %v", content, ok, err)
		}
	}
}

func TestForkKeepsItsPendingKeys(t *testing.T) {
	p := newPair(t, Keyed, `{}`)
	p.save(p.head, `{"servers":"odd"}`)
	p.check(p.ForkTo(p.Ledger + "2"))
	p.Ledger += "2"
	p.sync()
	p.pending(`{}`, `{"servers":"odd"}`)
}
