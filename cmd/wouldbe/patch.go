package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

// printPatch prints a review as a patch, and names on standard error what the patch leaves out.
func (con *console) printPatch(ctx context.Context, t target, r *session.Review, opts diffOptions, all bool) error {
	patchOpts := session.PatchOptions{
		Format:      &diff.PatchOptions{Context: opts.context, Binary: opts.binary, Color: bool(con.palette(con.stdout)), Escape: isTerminal(con.stdout)},
		All:         all,
		ReviewAgain: func(ctx context.Context) (*session.Review, error) { return opts.review(ctx, t) },
	}
	var result session.PatchResult
	err := con.page(func(w io.Writer) (err error) {
		result, err = r.WritePatch(ctx, w, patchOpts)
		return err
	})
	if err != nil {
		return err
	}
	con.warnAboutPatch(result)
	return nil
}

// exportPatch writes a patch for git apply to w, and names on standard error what the patch leaves out.
func (con *console) exportPatch(ctx context.Context, w io.Writer, t target, sel session.Selection) error {
	r, err := t.s.Review(ctx)
	if err == nil {
		r, err = r.Filter(sel)
	}
	if err != nil {
		return err
	}
	patchOpts := session.PatchOptions{Format: &diff.PatchOptions{Context: 3, Binary: true, Escape: isTerminal(w)}, ReviewAgain: t.s.Review}
	var result session.PatchResult
	uncolored := &console{stdout: w, stderr: con.stderr, color: "never"}
	err = uncolored.page(func(w io.Writer) (err error) {
		result, err = r.WritePatch(ctx, w, patchOpts)
		return err
	})
	if err != nil {
		return err
	}
	// export has no --all, so it gives other advice than diff about the changes outside the work tree.
	outside := result.OutsideWorkTree
	result.OutsideWorkTree = nil
	uncolored.warnAboutPatch(result)
	con.sayLeftOut("left out, being outside the work tree (a bundle takes them in):", outside)
	return nil
}

func (con *console) warnAboutPatch(result session.PatchResult) {
	con.sayLeftOut("left out, since another program keeps replacing them:", result.Replaced)
	for _, c := range result.Conflicts {
		con.say("%s is a conflict, shown as the session has it: %s", text.Quote(c.Path), c.Conflict)
	}
	if result.BinariesOmitted > 0 && !isTerminal(con.stdout) {
		con.say("the contents of %s are left out; git apply needs --binary for them", text.Count(result.BinariesOmitted, "binary file"))
	}
	con.sayLeftOut("left out, being outside the work tree (--all takes them in):", result.OutsideWorkTree)
	con.sayLeftOut("left out, since a patch cannot say them:", result.Unpatchable)
	if slices.ContainsFunc(result.Unpatchable, (*session.Change).HasCommits) {
		con.say("`wouldbe diff --commits` shows the commits")
	}
}

func (con *console) sayLeftOut(why string, changes []*session.Change) {
	if len(changes) == 0 {
		return
	}
	con.say("%s", why)
	for _, row := range report.Rows(changes, 12) {
		fmt.Fprintln(con.stderr, renderRow(row, con.palette(con.stderr)))
	}
}

func (con *console) printStat(ctx context.Context, w io.Writer, changes []*session.Change) error {
	out, p := bufio.NewWriter(w), con.palette(con.stdout)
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
		added, deleted, isText, err := c.LineCounts()
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		scale := max(added+deleted, 30)
		bar := func(n int, sign string) string { return strings.Repeat(sign, (n*30+scale-1)/scale) }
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
