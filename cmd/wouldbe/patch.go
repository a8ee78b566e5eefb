package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// inWorkTree reports whether git apply could take a change's path.
func inWorkTree(c *session.Change) bool {
	return !filepath.IsAbs(c.Path) && !c.Scratch && !strings.Contains("/"+c.Path+"/"+c.OldPath+"/", "/.git/")
}

// maxReadings is how often a patch tries to read a file that another program keeps replacing.
const maxReadings = 5

// printPatch prints changes. It calls lookAgain for new versions of those whose files are replaced
// or removed before it has read them, and prints these last.
func (a *app) printPatch(ctx context.Context, changes []*session.Change, lookAgain func() (*session.Review, error), opts diffOptions, all bool) error {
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
	var outdated sync.Map
	render := func(w io.Writer, c *session.Change) error {
		before, after, err := c.Sides(opts.binary)
		if errors.Is(err, tree.ErrChanged) {
			outdated.Store(c.Path, true)
			outdated.Store(c.OldPath, true)
			return nil
		} else if err != nil {
			return err
		}
		if !opts.binary && (!diff.IsText(before.Data) || !diff.IsText(after.Data)) && !bytes.Equal(before.Data, after.Data) {
			binaries.Add(1)
		}
		return diff.WritePatch(w, before, after, format)
	}
	onlyOutdated := func(changes []*session.Change) []*session.Change {
		return slices.DeleteFunc(slices.Clone(changes), func(c *session.Change) bool {
			_, found := outdated.Load(c.Path)
			return !found || !c.Patchable()
		})
	}
	unread := shown
	err := a.page(func(w io.Writer) error {
		for reading := 1; ; reading++ {
			outdated.Clear()
			err := inOrder(ctx, w, unread, render)
			if unread = onlyOutdated(unread); err != nil || len(unread) == 0 || reading == maxReadings {
				return err
			}
			r, err := lookAgain()
			if err != nil {
				return err
			}
			unread = onlyOutdated(r.WithoutRenames().Changes)
		}
	})
	if err != nil {
		return err
	}
	a.sayLeftOut("left out, since another program keeps replacing them:", unread)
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

// lineCounts returns how many lines a change adds and deletes. It is false for anything but text,
// and for a file that has been replaced or removed since the review.
func lineCounts(c *session.Change) (added, deleted int, ok bool, err error) {
	if !c.Patchable() {
		return 0, 0, false, nil
	}
	before, after, err := c.Sides(false)
	if errors.Is(err, tree.ErrChanged) {
		return 0, 0, false, nil
	} else if err != nil || !diff.IsText(before.Data) || !diff.IsText(after.Data) {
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
