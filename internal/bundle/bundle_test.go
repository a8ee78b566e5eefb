package bundle

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"path"
	"reflect"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/tree"
)

func quiet(_, _ int64) {}

func file(content string) tree.Node {
	return tree.Node{Entry: tree.Entry{Perm: 0o644}}.WithBytes([]byte(content))
}

func of(kind tree.Kind) tree.Node { return tree.Node{Entry: tree.Entry{Kind: kind, Perm: 0o755}} }

func sample() []Item {
	marked, link := file("new"), of(tree.Symlink)
	marked.Xattrs, marked.Mtime, link.Target = tree.MakeXattrs(map[string]string{"user.a": "\x00"}), -5, "../\xff"
	return []Item{
		{Path: "/dir", Head: of(tree.Directory), Context: true},
		{Path: "/dir/a\n\xff", Base: file("old"), Head: marked},
		{Path: "/dir/same", Head: marked, Link: 2},
		{Path: "/gone", Base: tree.Node{Entry: file("unsent").Entry}, Digest: strings.Repeat("d", 32)},
		{Place: Home, Path: "/link", Head: link, Unknown: true},
		{Place: Root, Path: "/fifo", Head: of(tree.Fifo)},
	}
}

func read(tb testing.TB, data []byte) (*Bundle, error) {
	b, err := Open(bufio.NewReader(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	return b, b.Unpack(context.Background(), tb.TempDir(), quiet)
}

func written(t *testing.T, h Header, entries []Item) []byte {
	var buf bytes.Buffer
	if err := Write(t.Context(), &buf, h, entries, quiet); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

// wrap makes a bundle of any body, as a writer that checks nothing would.
func wrap(body []byte) []byte {
	buf := bytes.NewBufferString(Magic + "1\n")
	z, _ := gzip.NewWriterLevel(buf, gzip.NoCompression)
	_, _ = z.Write(body)
	z.Close()
	return buf.Bytes()
}

func index(entries ...Item) []byte {
	body := appendHeader(nil, Header{}, len(entries))
	for _, e := range entries {
		body = appendEntry(body, &e)
	}
	return body
}

func TestRoundTrip(t *testing.T) {
	h := Header{Session: "s", Command: []string{"sh", "", "\xff"}, Created: 7, UID: 1, GID: 2, Unsynced: true}
	want := append(sample(), Item{Place: Root, Path: "/large", Head: file("x" + strings.Repeat("\x00", 2*maxPooled))})
	b, err := read(t, written(t, h, want))
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(b.Header, h) || len(b.Items) != len(want) {
		t.Fatalf("read %+v with %d entries", b.Header, len(b.Items))
	}
	for i, got := range b.Items {
		for _, n := range []*tree.Node{&got.Base, &got.Head} {
			if n.Content != nil {
				data, err := n.Bytes()
				if err != nil {
					t.Fatal(err)
				}
				n.Content = n.WithBytes(data).Content
			}
		}
		if !reflect.DeepEqual(got, want[i]) {
			t.Errorf("%q came back changed", got.Path)
		}
	}
}

func TestOutdated(t *testing.T) {
	h := Header{Outdated: []tree.Path{"/a.c", "/dir/b\n\xff"}}
	data := written(t, h, sample())
	if b, err := read(t, data); err != nil || !reflect.DeepEqual(b.Header, h) {
		t.Fatalf("read %+v: %v", b, err)
	}
	for size := range data {
		if _, err := read(t, data[:size]); err == nil {
			t.Errorf("the first %d of %d bytes pass for a bundle", size, len(data))
		}
	}
	for _, p := range []string{"", "a.c", "/../a.c", "/a\x00"} {
		var member bytes.Buffer
		if err := writeMember(&member, appendString(appendNumbers(nil, 1), p)); err != nil {
			t.Fatal(err)
		}
		if _, err := readOutdated(bufio.NewReader(&member), maxStrings); err == nil {
			t.Errorf("%q passes for a path", p)
		}
	}
}

func TestStampsStayBehind(t *testing.T) {
	n := file("x")
	n.Dev, n.Ino, n.Ctime, n.Btime = 1, 2, 3, 4
	b, err := read(t, written(t, Header{}, []Item{{Path: "/a", Base: n, Head: n}}))
	if err != nil {
		t.Fatal(err)
	}
	if e := b.Items[0]; e.Base.Entry != file("x").Entry || e.Base.Unmodified(n.Entry) {
		t.Errorf("the base came back as %+v", e.Base.Entry)
	}
}

func TestRefusals(t *testing.T) {
	link, huge, marked := of(tree.Symlink), of(tree.File), of(tree.Directory)
	link.Target, huge.Size, marked.Xattrs = "/etc", maxContent+1, tree.MakeXattrs(map[string]string{"trusted.overlay.redirect": "/"})
	fifo := func(p tree.Path) Item { return Item{Path: p, Head: of(tree.Fifo)} }
	for _, c := range []struct {
		want string
		data []byte
	}{
		{"not a plain path", wrap(index(fifo("/../a")))},
		{"not a plain path", wrap(index(fifo("//a")))},
		{"not a path", wrap(index(fifo("a")))},
		{"must be a directory", wrap(index(fifo("/")))},
		{"out of order", wrap(index(fifo("/a"), fifo("/a")))},
		{"no directory to be in", wrap(index(fifo("/a/b")))},
		{"no directory to be in", wrap(index(Item{Path: "/a", Head: link}, fifo("/a/passwd")))},
		{"a device", wrap(index(Item{Path: "/a", Head: of(tree.CharDevice)}))},
		{"cannot set the attribute", wrap(index(Item{Path: "/a", Head: marked}))},
		{"hard link to no file", wrap(index(Item{Path: "/a", Head: of(tree.File), Link: 1}))},
		{"64 GiB", wrap(index(Item{Path: "/a", Head: huge}))},
		{"1,000,000 paths", wrap(appendHeader(nil, Header{}, maxEntries+1))},
		{"past its last file", wrap(append(index(), 0))},
		{"of version 2", []byte(Magic + "2\n")},
	} {
		if _, err := read(t, c.data); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestDamageIsNoticed(t *testing.T) {
	whole := wrap(append(index(Item{Path: "/a", Head: file("content")}), "content"...))
	for n := range whole {
		if _, err := read(t, whole[:n]); err == nil {
			t.Errorf("its first %d bytes pass for a bundle", n)
		}
	}
	if _, err := read(t, bytes.Replace(whole, []byte("content"), []byte("CONTENT"), 1)); err == nil {
		t.Error("changed content was not noticed")
	}
}

// FuzzRead mutates the body below the checksum, which would stop nearly every input.
func FuzzRead(f *testing.F) {
	f.Add(append(index(sample()...), "oldnew"...))
	f.Add(index())
	f.Fuzz(func(t *testing.T, body []byte) {
		b, err := read(t, wrap(body))
		if err != nil {
			return
		}
		for _, e := range b.Items {
			if p := string(e.Path); !path.IsAbs(p) || path.Clean(p) != p {
				t.Fatalf("accepted the path %q", p)
			}
		}
		if again, err := read(t, written(t, b.Header, b.Items)); err != nil || len(again.Items) != len(b.Items) {
			t.Fatalf("it does not survive another trip: %v", err)
		}
	})
}
