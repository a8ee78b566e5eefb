package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

// inWorkTree reports whether git apply could take a change's path.
func inWorkTree(c *session.Change) bool {
	return !filepath.IsAbs(c.Path) && !c.Scratch && !strings.Contains("/"+c.Path+"/"+c.OldPath+"/", "/.git/")
}

func (a *app) printPatch(ctx context.Context, changes []*session.Change, opts diffOptions, all bool) error {
	var shown, elsewhere, unsayable []*session.Change
	for _, c := range changes {
		switch {
		case !c.Patchable():
			unsayable = append(unsayable, c)
		case !all && !inWorkTree(c):
			elsewhere = append(elsewhere, c)
		default:
			shown = append(shown, c)
		}
	}
	format := diff.PatchOptions{Context: opts.context, Binary: opts.binary, Color: bool(a.palette(a.stdout)), Escape: isTerminal(a.stdout)}
	var binaries atomic.Int64
	err := a.page(func(w io.Writer) error {
		return inOrder(ctx, w, shown, func(w io.Writer, c *session.Change) error {
			before, after, err := c.Sides(opts.binary)
			if err != nil {
				return err
			}
			if !opts.binary && (!diff.IsText(before.Data) || !diff.IsText(after.Data)) && !bytes.Equal(before.Data, after.Data) {
				binaries.Add(1)
			}
			return diff.WritePatch(w, before, after, format)
		})
	})
	if err != nil {
		return err
	}
	for _, c := range shown {
		if c.Conflict != "" {
			a.say("%s is a conflict, shown as the session has it: %s", text.Quote(c.Path), c.Conflict)
		}
	}
	if n := binaries.Load(); n > 0 && !isTerminal(a.stdout) {
		a.say("the contents of %s are left out; git apply needs --binary for them", text.Count(int(n), "binary file"))
	}
	a.sayLeftOut("left out, being outside the work tree (--all takes them in):", elsewhere)
	a.sayLeftOut("left out, since a patch cannot say them:", unsayable)
	return nil
}

func (a *app) sayLeftOut(why string, changes []*session.Change) {
	if len(changes) == 0 {
		return
	}
	a.say("%s", why)
	for _, r := range squeeze(rowsOf(changes, true), 12) {
		fmt.Fprintln(a.stderr, r.render(a.palette(a.stderr)))
	}
}

// inOrder renders changes on several cores, and writes them in order. It works only a little ahead,
// so that a slow reader holds it back and memory stays small.
func inOrder(ctx context.Context, w io.Writer, changes []*session.Change, render func(io.Writer, *session.Change) error) error {
	type batch struct {
		out bytes.Buffer
		err error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ahead := make(chan chan *batch, min(runtime.GOMAXPROCS(0), 8))
	go func() {
		defer close(ahead)
		for len(changes) > 0 && ctx.Err() == nil {
			n := 0
			for size := int64(0); n < min(len(changes), 64) && size < 1<<20; n++ {
				size += changes[n].Before().Size + changes[n].After().Size
			}
			some, done := changes[:n], make(chan *batch, 1)
			changes = changes[n:]
			select {
			case ahead <- done:
			case <-ctx.Done():
				return
			}
			go func() {
				b := &batch{}
				for i := 0; i < len(some) && b.err == nil; i++ {
					b.err = render(&b.out, some[i])
				}
				done <- b
			}()
		}
	}()
	for done := range ahead {
		b := <-done
		if _, err := b.out.WriteTo(w); err != nil {
			return err
		} else if b.err != nil {
			return b.err
		}
	}
	return context.Cause(ctx)
}

// lineCounts returns how many lines a change adds and deletes. It is false for anything but text.
func lineCounts(c *session.Change) (added, deleted int, ok bool, err error) {
	if !c.Patchable() {
		return 0, 0, false, nil
	}
	before, after, err := c.Sides(false)
	if err != nil || !diff.IsText(before.Data) || !diff.IsText(after.Data) {
		return 0, 0, false, err
	}
	added, deleted = diff.Compare(before.Data, after.Data).Stat()
	return added, deleted, true, nil
}

func (a *app) printStat(ctx context.Context, w io.Writer, changes []*session.Change) error {
	out, p := bufio.NewWriter(w), a.palette(a.stdout)
	name := func(c *session.Change) string {
		if c.OldPath != "" {
			return text.Quote(c.OldPath) + " => " + text.Quote(c.Path)
		}
		return text.Quote(listedPath(c))
	}
	var widest, allAdded, allDeleted int
	for _, c := range changes {
		widest = min(max(widest, len(name(c))), 60)
	}
	for _, c := range changes {
		added, deleted, isText, err := lineCounts(c)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		scale := max(added+deleted, 30)
		bar := func(n int, mark string) string { return strings.Repeat(mark, (n*30+scale-1)/scale) }
		what := fmt.Sprintf("%5d %s%s", added+deleted, p.paint(green, bar(added, "+")), p.paint(red, bar(deleted, "-")))
		switch {
		case c.IsRepository():
			what = "repository"
		case !c.Patchable():
			what = string(c.Status)
		case !isText:
			what = fmt.Sprintf("Bin %d -> %d bytes", c.Before().Size, c.After().Size)
		}
		fmt.Fprintf(out, " %-*s | %s\n", widest, name(c), strings.TrimRight(what, " "))
		allAdded, allDeleted = allAdded+added, allDeleted+deleted
	}
	if len(changes) > 0 {
		fmt.Fprintf(out, " %s changed, %s(+), %s(-)\n", text.Count(len(changes), "file"), text.Count(allAdded, "insertion"), text.Count(allDeleted, "deletion"))
	}
	return out.Flush()
}
