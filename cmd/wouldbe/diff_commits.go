package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

// diffCommits is diff --commits.
func (a *app) diffCommits(ctx context.Context, t target, opts diffOptions) error {
	if opts.from+opts.to+opts.against != "" {
		return hint.New("--commits cannot be combined with --from, --to or --against, which compare only files",
			"for the commits at a checkpoint, `wouldbe fork NAME --at CHECKPOINT` and look at that session")
	}
	r, err := t.s.Review(ctx)
	if err != nil {
		return err
	}
	log, err := r.Commits(ctx, session.CommitsOptions{Selection: opts.selection, All: opts.all, NoRenames: opts.noRenames})
	if err != nil {
		return err
	}
	defer log.Close()
	printer := commitPrinter{console: &a.console, opts: opts, log: log}
	switch {
	case a.json:
		err = printer.printJSON(ctx, t, r)
	case opts.tool != diffTool{}:
		err = printer.printAll(ctx, a.stdout)
	default:
		err = a.page(func(w io.Writer) error { return printer.printAll(ctx, w) })
	}
	if err != nil {
		return err
	}
	for _, c := range r.Changes {
		if c.HasCommits() && c.Conflict != "" {
			a.say("%s is a conflict, shown as the session has it: %s", text.Quote(c.Path), c.Conflict)
		}
	}
	if opts.exitCode && len(log.Commits) > 0 {
		return exitError{status: exitNo}
	}
	return nil
}

// A commitPrinter prints a log in the form that diff's options ask for.
type commitPrinter struct {
	console *console
	opts    diffOptions
	log     *session.GitLog
}

func (p commitPrinter) printAll(ctx context.Context, w io.Writer) error {
	forMachine := p.opts.nameStatus && p.opts.nul
	for _, folded := range p.log.Folded {
		notice := fmt.Sprintf("%s: %s folded; --all shows every one", text.Quote(folded.Repository), text.Count(folded.Count, "earlier commit"))
		if forMachine {
			p.console.say("%s", notice)
		} else if _, err := fmt.Fprintf(w, "%s\n\n", p.console.palette(p.console.stdout).paint(bold, notice)); err != nil {
			return err
		}
	}
	for i, c := range p.log.Commits {
		out := bufio.NewWriter(w)
		if forMachine {
			fmt.Fprint(out, "commit\x00", c.ID, "\x00")
		} else {
			if i > 0 {
				fmt.Fprintln(out)
			}
			p.printHeader(out, c)
		}
		if err := out.Flush(); err != nil {
			return err
		}
		if err := p.printChanges(ctx, w, c); err != nil {
			return err
		}
	}
	return nil
}

// printHeader writes all of a commit but its changes. The message is indented and escaped, so that none of
// its lines can pass for a header or a part of a patch.
func (p commitPrinter) printHeader(out *bufio.Writer, c *session.GitCommit) {
	colors := p.console.palette(p.console.stdout)
	field := func(name, value string) { fmt.Fprintf(out, "%-7s %s\n", name+":", text.Escape(value)) }
	fmt.Fprintln(out, colors.paint(yellow, "commit "+c.ID), colors.paint(cyan, "("+text.Escape(describeRefs(c))+")"))
	if c.Repository != ".git" {
		field("In", text.Quote(c.Repository))
	}
	if len(c.Parents) > 1 {
		field("Merge", describeParents(c))
	}
	field("Author", describePerson(c.Author))
	if committer := describePerson(c.Committer); committer != describePerson(c.Author) {
		field("Commit", committer)
	}
	field("Date", describeDate(c.Author))
	if c.Incomplete {
		field("Note", incompleteCommit)
	}
	for _, change := range c.Changes {
		for _, flag := range change.Flags {
			fmt.Fprintln(out, colors.paint(yellow, "Flag:   "+text.Quote(change.Path)+": "+flag))
		}
	}
	fmt.Fprintln(out)
	for _, line := range messageLines(c) {
		fmt.Fprintln(out, "    "+text.EscapeLines(line))
	}
	if len(c.Changes) > 0 {
		fmt.Fprintln(out)
	}
}

func (p commitPrinter) printChanges(ctx context.Context, w io.Writer, c *session.GitCommit) error {
	con := p.console
	switch {
	case p.opts.tool != diffTool{}:
		return con.showWithTool(ctx, p.opts.tool, c.Changes, true)
	case p.opts.nameStatus:
		return printNameStatus(w, c.Changes, p.opts.nul)
	case p.opts.stat:
		return con.printStat(ctx, w, c.Changes)
	}
	return writeCommitPatch(ctx, w, c, diff.PatchOptions{
		Context: p.opts.context, Binary: p.opts.binary, Color: bool(con.palette(con.stdout)), Escape: isTerminal(con.stdout),
	})
}

func writeCommitPatch(ctx context.Context, w io.Writer, c *session.GitCommit, format diff.PatchOptions) error {
	result, err := c.WritePatch(ctx, w, session.PatchOptions{Format: &format})
	if err == nil && len(result.Replaced) > 0 {
		return hint.New("the repository was repacked while its commits were being read", "run the command again")
	}
	return err
}

func (p commitPrinter) printJSON(ctx context.Context, t target, r *session.Review) error {
	digest, err := r.Digest(ctx)
	if err != nil {
		return err
	}
	var patches []string
	if !p.opts.stat && !p.opts.nameStatus {
		for _, c := range p.log.Commits {
			var patch strings.Builder
			if err := writeCommitPatch(ctx, &patch, c, diff.PatchOptions{Context: p.opts.context, Binary: p.opts.binary}); err != nil {
				return err
			}
			patches = append(patches, patch.String())
		}
	}
	return p.console.printJSON(report.Commits(t.w.Dir(), r, digest, p.log, patches))
}

const incompleteCommit = "files are left out, because the repository lacks their objects, as a partial clone does"

// describeRefs names the refs that point at a commit or, if there is none, one that leads to it.
func describeRefs(c *session.GitCommit) string {
	if len(c.Refs) == 0 {
		return "on " + c.On
	}
	return strings.Join(c.Refs, ", ")
}

func describeParents(c *session.GitCommit) string {
	var parents strings.Builder
	for _, id := range c.Parents {
		fmt.Fprintf(&parents, "%.7s ", id)
	}
	return parents.String() + "(compared with the first)"
}

func describePerson(s session.Signature) string { return s.Name + " <" + s.Email + ">" }

func describeDate(s session.Signature) string {
	if s.Time.IsZero() {
		return "not a valid date"
	}
	return s.Time.Format("2006-01-02 15:04:05 -0700")
}

// messageLines splits a commit's message at LF and at CRLF.
func messageLines(c *session.GitCommit) []string {
	return strings.Split(strings.TrimRight(strings.ReplaceAll(c.Message, "\r\n", "\n"), "\n"), "\n")
}
