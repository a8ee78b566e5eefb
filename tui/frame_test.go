package tui

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A driver stands in for Bubble Tea's loop, so that a test chooses when background work finishes.
type driver struct {
	*app
	pending []tea.Cmd
}

func drive(w Workspace, width, height int) *driver {
	d := &driver{app: newApp(context.Background(), Options{Workspace: w, Session: "s"}, colorprofile.TrueColor)}
	d.pending = []tea.Cmd{d.Init()}
	d.send(tea.WindowSizeMsg{Width: width, Height: height})
	return d
}

func (d *driver) send(msg tea.Msg) {
	if batch, ok := msg.(tea.BatchMsg); ok {
		d.pending = append(d.pending, batch...)
	} else if _, cmd := d.Update(msg); cmd != nil {
		d.pending = append(d.pending, cmd)
	}
}

func (d *driver) finish(i int) {
	cmd := d.pending[i]
	d.pending = append(d.pending[:i], d.pending[i+1:]...)
	d.send(cmd())
}

func (d *driver) drain() *driver {
	for len(d.pending) > 0 {
		d.finish(0)
	}
	return d
}

func (d *driver) key(r rune) {
	switch r {
	case tea.KeyEnter, tea.KeyEscape, tea.KeyTab:
		d.send(tea.KeyPressMsg{Code: r})
	default:
		d.send(tea.KeyPressMsg{Code: r, Text: string(r)})
	}
}

// Background work finishes in any order, between any two keys, while the files change.
func TestRandomUseKeepsEveryFrameInShape(t *testing.T) {
	const keys = "jjjjjkkgGlh\r\r\r\t\x1b\x1b    avs][.,JK{}|w<>Wmfo/nNFCp1230?tS@Rcdyyz"
	for seed := range uint64(8) {
		r, m := rand.New(rand.NewPCG(seed, 2)), sample()
		for path := range m.head {
			if strings.HasPrefix(path, "node_modules/") && !strings.HasSuffix(path, "000.js") {
				delete(m.head, path)
			}
		}
		d := drive(m, 80, 24)
		for range 800 {
			switch n := r.IntN(100); {
			case n < 50 && len(d.pending) > 0:
				d.finish(r.IntN(len(d.pending)))
			case n < 93:
				d.key(rune(keys[r.IntN(len(keys))]))
			case n < 95:
				d.send(tea.WindowSizeMsg{Width: 38 + r.IntN(120), Height: 9 + r.IntN(30)})
			case n < 98:
				buttons := []tea.MouseButton{tea.MouseLeft, tea.MouseWheelDown, tea.MouseWheelUp}
				d.send(tea.MouseClickMsg{X: r.IntN(d.width), Y: r.IntN(d.height), Button: buttons[r.IntN(3)]})
			default:
				m.head["src/main.go"] = numbered(r.IntN(60), map[int]string{r.IntN(60): strings.Repeat("界\t\x1b", 40)})
			}
			rows := strings.Split(d.View().Content, "\n")
			if d.width >= minWidth && d.height >= minHeight && len(rows) != d.height {
				t.Fatalf("seed %d: %d rows in a height of %d", seed, len(rows), d.height)
			}
			for _, row := range rows {
				if ansi.StringWidthWc(row) > d.width {
					t.Fatalf("seed %d: %q is wider than %d", seed, ansi.Strip(row), d.width)
				}
			}
		}
	}
}

// crowded lists many changes at no cost of its own.
type crowded struct {
	*memory
	listed []Change
}

func (c crowded) Open(context.Context, string) (Session, error) { return c, nil }
func (c crowded) List(context.Context) (Listing, error)         { return Listing{Changes: c.listed}, nil }
func (c crowded) Content(context.Context, Change) (Content, error) {
	return Content{Before: []byte("package a\n"), After: []byte("package b\n")}, nil
}

func manyChanges() Workspace {
	c, file := crowded{memory: newMemory(files{}, files{})}, Version{Kind: tree.File}
	for i := range 100_000 {
		path := fmt.Sprintf("src/d%03d/f%06d.go", i/100, i)
		c.listed = append(c.listed, Change{Path: path, Status: Modified, Section: SectionEdit, Before: file, After: file, Fingerprint: path})
	}
	return c
}

func BenchmarkOpen100kChanges(b *testing.B) {
	w := manyChanges()
	b.Run("first frame", func(b *testing.B) {
		for b.Loop() {
			drive(w, 200, 50).View()
		}
	})
	b.Run("filled in", func(b *testing.B) {
		for b.Loop() {
			d := drive(w, 200, 50)
			for d.review.pane.layout == nil {
				d.finish(0)
			}
			d.View()
		}
	})
	b.Run("lines counted", func(b *testing.B) {
		for b.Loop() {
			drive(w, 200, 50).drain().View()
		}
	})
}

// BenchmarkKey times a key and its frame. What the key starts in the background is reported apart.
func BenchmarkKey(b *testing.B) {
	var before, after strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&before, "\tvalue%d := compute(%d, \"before\")\n", i, i)
		fmt.Fprintf(&after, "\tvalue%d := compute(%d, \"after\")\n", i, i)
	}
	long := newMemory(files{"a.go": before.String()}, files{"a.go": after.String()})
	wide := newMemory(files{"a.js": "x\n"}, files{"a.js": strings.Repeat("var a=1;", 10_000_000/8)})
	for _, c := range []struct {
		name        string
		workspace   Workspace
		setup, keys string
	}{
		{"100k changes/move", manyChanges(), "", "j"},
		{"100k changes/pick all", manyChanges(), "", "a"},
		{"100k changes/fold", manyChanges(), "", "f"},
		{"100k changes/confirm", manyChanges(), "a", "cn"},
		{"100k lines/move", long, "\r ", "j"},
		{"100k lines/ends", long, "\r", "Gg"},
		{"100k lines/pick hunk", long, "\r", " "},
		{"100k lines/side by side", long, "\r", "|"},
		{"10 MB line/move", wide, "\rG", "k"},
		{"10 MB line/unwrapped", wide, "\rw", "><"},
	} {
		b.Run(c.name, func(b *testing.B) {
			d := drive(c.workspace, 200, 50).drain()
			for _, r := range c.setup {
				d.key(r)
				d.drain()
			}
			var foreground time.Duration
			for i := 0; b.Loop(); i++ {
				began := time.Now()
				d.key(rune(c.keys[i%len(c.keys)]))
				d.View()
				foreground += time.Since(began)
				d.drain()
			}
			b.ReportMetric(float64(foreground.Microseconds())/1000/float64(b.N), "ms/frame")
			b.ReportMetric(float64((b.Elapsed()-foreground).Microseconds())/1000/float64(b.N), "ms/background")
		})
	}
}
