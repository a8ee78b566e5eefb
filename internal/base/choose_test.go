package base

import (
	"os"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// file makes a node with a line for each word, or an absent one for "-".
func file(words string) tree.Node {
	if words == "-" {
		return tree.Node{}
	}
	return tree.Node{Entry: tree.Entry{Perm: 0o644}}.WithBytes([]byte(strings.ReplaceAll(words+" ", " ", "\n")))
}

func TestBaseComesFromEvidence(t *testing.T) {
	const conflict = -1
	for _, c := range []struct {
		name     string
		versions []string
		// last is the session's use of the last version, which is also the real one.
		last Use
		head string
		want int
	}{
		{"both format, unread", []string{"1 2 3 4 5 6", "1+ 2+ 3 mine 5 6"}, Unread, "1+ 2+ 3 4 5 x", 0},
		{"both format, unwatched", []string{"1 2 3 4 5 6", "1+ 2+ 3 mine 5 6"}, UseUnknown, "1+ 2+ 3 4 5 x", conflict},
		{"both add a similar file", []string{"-", "1 2 3 mine"}, Unread, "1 2 3 x", 0},
		{"an append needs no read", []string{"1 2", "1 mine 2"}, Unread, "1 mine 2 x", 1},
		{"a correction of an edit", []string{"1 2 3", "1 2wrong 3"}, Read, "1 2right 3", 1},
		{"a correction of a new line", []string{"1 2", "1 wrong 2"}, Read, "1 right 2", 1},
		{"the new line removed", []string{"1 2 3 4", "1 TODO 2 3 4"}, Read, "1 2 3 x", conflict},
		{"an old version written back, unread", []string{"1 2 3 4", "1 TODO 2 3 4"}, Unread, "1 2 3 x", 0},
		{"an old version written back after a look", []string{"1 2 3 4", "mine 2 3 4"}, Read, "1 2 3 4 x", conflict},
		{"the same bytes again", []string{"1 2", "other", "-", "1 2"}, UseUnknown, "x 2", 3},
		{"a save deleted after a read", []string{"1", "mine"}, Read, "-", 1},
		{"a save deleted unread", []string{"1", "mine"}, Unread, "-", 0},
		{"a new file deleted unread", []string{"-", "mine"}, Unread, "-", conflict},
		{"deleted on both sides", []string{"1", "-"}, UseUnknown, "-", 0},
	} {
		dir := testenv.Dir(t)
		l := Open(dir, blob.Open(dir+"/blobs"))
		r := Record{Path: tree.Path(dir).Join("real")}
		for _, words := range c.versions {
			v, err := l.blobs.Keep(file(words))
			if err != nil {
				t.Fatal(err)
			}
			v.Entry.Ino = uint64(len(r.Versions))
			r.Versions, r.Uses = append(r.Versions, v), append(r.Uses, Unread)
		}
		r.Uses[len(r.Uses)-1] = c.last
		if real := file(c.versions[len(c.versions)-1]); real.Exists() {
			data, _ := real.Bytes()
			if err := os.WriteFile(string(r.Path), data, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		p := Pair{Head: new(file(c.head))}
		l.Choose(&r, &p)
		got := int(p.Base.Ino)
		if p.Unknown {
			got = conflict
		}
		if got != c.want {
			t.Errorf("%s: the base is version %d, want %d", c.name, got, c.want)
		}
	}
}

// The watcher logs a read some time after it happens, and a commit or a refresh may look in between.
func TestVersionIsUnreadOnlyOnceTheLogHasAllItsReads(t *testing.T) {
	h := OpenHistory(testenv.Dir(t), nil)
	use := func(i int) Use { return h.seen["/a"][i].use() }
	h.addEntry(observedVersion{Path: "/a"})
	h.addEntry(observedVersion{Path: "/a", Use: unreadSoFar})
	if use(0) != UseUnknown {
		t.Error("the latest save counts as unread before the session's write is logged")
	}
	h.addEntry(observedVersion{Path: "/a"})
	if use(0) != Unread {
		t.Error("a save that was replaced unread does not count as unread")
	}
}

func TestReadSaveIsTheBaseThoughTheStartWasMissed(t *testing.T) {
	for _, c := range []struct {
		missedStart bool
		use         Use
		known       bool
	}{{true, Read, true}, {true, Unread, false}, {true, UseUnknown, false}, {false, Read, false}} {
		dir := testenv.Dir(t)
		l := Open(dir, blob.Open(dir+"/blobs"))
		saved, err := l.blobs.Keep(file("1 mine"))
		if err != nil {
			t.Fatal(err)
		}
		r := Record{Versions: []blob.Version{saved}, Uses: []Use{c.use}, Unsure: true, MissedStart: c.missedStart}
		pair := Pair{Head: new(file("x mine"))}
		if l.Choose(&r, &pair); pair.Unknown == c.known {
			t.Errorf("%+v: the base is unknown: %t", c, pair.Unknown)
		}
	}
}

// The record of a renamed file's old name can hold a save that came after the session had written the new name.
func TestSaveAfterTheLastWriteIsNoBase(t *testing.T) {
	const savedAt = 20
	for writtenAt, isClear := range map[int64]bool{savedAt - 1: true, savedAt: false} {
		dir := testenv.Dir(t)
		l := Open(dir, blob.Open(dir+"/blobs"))
		r := Record{Path: tree.Path(dir).Join("real"), Uses: []Use{UseUnknown, UseUnknown}}
		for _, words := range []string{"1 2", "1 mine 2"} {
			v, err := l.blobs.Keep(file(words))
			if err != nil {
				t.Fatal(err)
			}
			r.Versions = append(r.Versions, v)
		}
		r.Versions[1].Entry.Mtime, r.Versions[1].Entry.Ctime = savedAt, savedAt
		pair := Pair{Head: new(file("1 2"))}
		pair.Head.Btime, pair.Head.Mtime = writtenAt, writtenAt
		if l.Choose(&r, &pair); pair.Unknown == isClear {
			t.Errorf("written at %d and saved at %d: the base is unknown: %t", writtenAt, savedAt, pair.Unknown)
		}
	}
}
