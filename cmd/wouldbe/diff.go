package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

type diffOptions struct {
	selection                                session.Selection
	all, stat, nameStatus, noRenames, binary bool
	nul, exitCode, commits, sinceReview      bool
	context                                  int
	from, to, against                        string
	tool                                     diffTool
}

func newDiff(a *app) *cobra.Command {
	var opts diffOptions
	cmd := &cobra.Command{
		Use:   "diff [PATH...]",
		Short: "Print the changes as a patch",
		Long: `Print what a commit would do to the work tree, as a patch that git apply takes. What that leaves
out is named on standard error; --all or a PATH takes it in. --stat and --name-status list everything.

With --commits, print each new git commit instead, on any ref, with its message and patch. Fetched commits
fold to a repository's newest 100, and others to 2,000, with a count of the rest; --all shows them.`,
		Example: `  wouldbe diff src
  wouldbe diff --name-status
  wouldbe diff --commits --stat
  wouldbe diff --tool vimdiff
  wouldbe diff --from start --to 3      between two checkpoints
  wouldbe diff -s b --against a         from session a to session b`,
		RunE: a.onSession(func(ctx context.Context, t target, args []string) error {
			if err := a.fillSelection(t, &opts.selection, args, nil); err != nil {
				return err
			}
			return a.diff(ctx, t, opts)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.all, "all", false, "take in what lies outside the work tree; with --commits, fold none")
	flags.BoolVar(&opts.commits, "commits", false, "print each new git commit, with its message and patch")
	flags.BoolVar(&opts.stat, "stat", false, "count the changed lines of each file")
	flags.BoolVar(&opts.nameStatus, "name-status", false, "print a letter and a path for each change")
	flags.BoolVar(&opts.noRenames, "no-renames", false, "show a rename as a deletion and an addition")
	flags.BoolVar(&opts.binary, "binary", false, "put binary files in the patch")
	flags.BoolVarP(&opts.nul, "null", "z", false, "with --name-status, end fields with NUL and do not quote")
	flags.BoolVar(&opts.exitCode, "exit-code", false, "exit 1 if the workspace has changes")
	flags.IntVarP(&opts.context, "unified", "U", 3, "`LINES` of context; hunks are numbered with the default")
	flags.StringVar(&opts.from, "from", "", "start from this `CHECKPOINT`")
	flags.StringVar(&opts.to, "to", "", "end at this `CHECKPOINT`")
	flags.BoolVar(&opts.sinceReview, "since-review", false, "start from what the session was when you last closed its review")
	flags.StringVar(&opts.against, "against", "", "start from another `SESSION`")
	cmd.MarkFlagsMutuallyExclusive("since-review", "from")
	cmd.MarkFlagsMutuallyExclusive("since-review", "against")
	cmd.MarkFlagsMutuallyExclusive("since-review", "commits")
	flags.Lookup("against").Annotations = map[string][]string{outsideOnly: {}}
	opts.tool.register(cmd)
	globFlags(cmd, &opts.selection)
	a.jsonFlag(cmd)
	return cmd
}

// review returns the session's changes, or the comparison that --from, --to and --against ask for.
func (o diffOptions) review(ctx context.Context, t target) (*session.Review, error) {
	if o.sinceReview {
		reviewed, err := session.LastReviewed(ctx, t.s)
		if err != nil {
			return nil, err
		}
		o.from = reviewed.Checkpoint
	}
	if o.from+o.to+o.against == "" {
		return t.s.Review(ctx)
	}
	from := session.Moment{Session: t.s, Checkpoint: cmp.Or(o.from, session.Start)}
	if o.against != "" {
		other, err := t.w.Session(o.against)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { other.Close() })
		from = session.Moment{Session: other, Checkpoint: o.from}
	}
	return session.Compare(ctx, from, session.Moment{Session: t.s, Checkpoint: o.to})
}

func (a *app) diff(ctx context.Context, t target, opts diffOptions) error {
	if opts.context < 0 {
		return hint.New("-U cannot be negative", "give 0 or more")
	}
	if opts.commits {
		return a.diffCommits(ctx, t, opts)
	}
	unfiltered, err := opts.review(ctx, t)
	if err != nil {
		return err
	}
	r := unfiltered
	if opts.noRenames {
		r = r.WithoutRenames()
	}
	if r, err = r.Filter(opts.selection); err != nil {
		return err
	}
	includeOutside := opts.all || len(opts.selection.Paths) > 0
	switch {
	case a.json:
		err = a.printStatus(ctx, t, unfiltered, r.Changes)
	case opts.tool != diffTool{}:
		err = a.showWithTool(ctx, opts.tool, r.Changes, includeOutside)
	case opts.nameStatus:
		err = a.page(func(w io.Writer) error { return printNameStatus(w, r.Changes, opts.nul) })
	case opts.stat:
		err = a.page(func(w io.Writer) error { return a.printStat(ctx, w, r.Changes) })
	default:
		err = a.printPatch(ctx, t, r, opts, includeOutside)
	}
	countsAsDifference := func(c *session.Change) bool {
		inWorkspace := !filepath.IsAbs(c.Path) && !c.Scratch
		return inWorkspace || includeOutside
	}
	if err == nil && opts.exitCode && slices.ContainsFunc(r.Changes, countsAsDifference) {
		return exitError{status: exitNo}
	}
	return err
}

func printNameStatus(w io.Writer, changes []*session.Change, nul bool) error {
	out := bufio.NewWriter(w)
	between, end, quote := "\t", "\n", text.Quote
	if nul {
		between, end, quote = "\x00", "\x00", func(s string) string { return s }
	}
	for _, c := range changes {
		if c.IsRepository() {
			continue
		}
		fields := []string{statusLetter(c.Status), quote(c.OldPath), quote(listedPath(c))}
		if c.OldPath == "" {
			fields = slices.Delete(fields, 1, 2)
		}
		fmt.Fprint(out, strings.Join(fields, between), end)
	}
	return out.Flush()
}
