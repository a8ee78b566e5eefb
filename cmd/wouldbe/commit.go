package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tui"
)

type commitOptions struct {
	session.CommitOptions
	hunks []string
	check string
	// These are -p and --push.
	patch, push bool
}

func newCommit(a *app) *cobra.Command {
	var opts commitOptions
	cmd := &cobra.Command{
		Use:   "commit [PATH...]",
		Short: "Write changes to the real files",
		Long: `Write everything, or what is named, to the real files. Your own edits are merged in; a conflict stops
the commit with exit status 3. A commit is all or nothing, and wouldbe undo reverses it.`,
		Example: `  wouldbe commit
  wouldbe commit src/app.go --hunk README.md:2
  wouldbe commit --exclude '*.log' --check 'make test'
  wouldbe commit --branch proposal
  wouldbe commit --rebase
  wouldbe commit --squash -m 'Fix the parser'`,
		RunE: a.onSession(func(ctx context.Context, t target, args []string) (err error) {
			if err := a.fillSelection(t, &opts.Selection, args, opts.hunks); err != nil {
				return err
			}
			return a.commit(ctx, t, opts)
		}),
	}
	flags := cmd.Flags()
	selectionFlags(cmd, &opts.Selection, &opts.hunks)
	conflictFlag(cmd, &opts.OnConflict)
	flags.BoolVarP(&opts.patch, "patch", "p", false, "ask about each hunk, as git add -p does")
	flags.BoolVar(&opts.push, "push", false, "afterwards, send the held pushes whose commits have landed")
	flags.BoolVar(&opts.DryRun, "dry-run", false, "list what would be committed, and change nothing")
	flags.BoolVar(&opts.Keep, "keep", false, "keep the session even if nothing is left pending")
	flags.BoolVar(&opts.WorkspaceOnly, "workspace-only", false, "land the workspace and its repository, and discard the rest")
	flags.StringVar(&opts.Expect, "expect", "", "commit only if the changes have this `DIGEST`, from status --json")
	flags.StringVar(&opts.check, "check", "", "commit only if this `SHELL` command passes on what the workspace would become")
	flags.StringVar(&opts.Branch, "branch", "", "land on the git branch of this `NAME`, and leave the work tree alone")
	historyFlags(cmd, &opts.CommitOptions)
	flags.BoolVar(&opts.KeepCommits, "keep-commits", false, "land the session's git commits as they are, even if they hold what you discarded")
	flags.StringVar(&opts.At, "at", "", "commit the state at this `CHECKPOINT`")
	flags.BoolVar(&opts.AcceptUnsynced, "accept-unsynced", false, "commit a session that was not synced before the machine restarted")
	cmd.PreRunE = refuseEmpty("expect", "check", "branch", "at")
	a.jsonFlag(cmd)
	return cmd
}

// refuseEmpty makes an empty value of these flags an error. Otherwise a flag that a script filled from an
// unset variable would silently count as not given.
func refuseEmpty(names ...string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		for _, name := range names {
			if f := cmd.Flags().Lookup(name); f != nil && f.Changed && f.Value.String() == "" {
				return usageError(cmd, fmt.Errorf("--%s is empty", name))
			}
		}
		return nil
	}
}

func conflictFlag(cmd *cobra.Command, choice *session.OnConflict) {
	cmd.Flags().StringVar((*string)(choice), "on-conflict", string(session.Abort), "the `CHOICE` at a conflict: abort, skip, real, session or markers")
}

// checkCommand returns the command for --check. Its output goes to standard error, since standard output
// is for the verb's result.
func (a *app) checkCommand(script string) session.Command {
	stderr, _ := a.stderr.(*os.File)
	return session.Command{Args: []string{"sh", "-c", script}, Stdout: stderr, Stderr: stderr}
}

func (a *app) commit(ctx context.Context, t target, opts commitOptions) error {
	if opts.check != "" {
		opts.Check = a.checkCommand(opts.check)
	}
	if opts.patch {
		picks, err := a.promptForPicks(ctx, t, opts.Selection)
		if err != nil {
			return err
		}
		opts.Selection = session.Picked(picks...)
		opts.Keep = opts.Keep || len(picks) == 0
		if agreed, err := a.confirmUnpicked(ctx, t, opts.CommitOptions); !agreed {
			return err
		}
	}
	// A running session may push again, and that one has not been asked for.
	held, err := session.OutboxOf(t.s).Pushes()
	if err != nil {
		return err
	}
	result, err := t.s.Commit(ctx, opts.CommitOptions)
	if errors.Is(err, session.ErrUnsynced) && a.canAsk() {
		a.say("%v", err)
		if key, askErr := a.askKey("commit it anyway? [y/n] ", "yn"); key == 'y' && askErr == nil {
			opts.AcceptUnsynced = true
			result, err = t.s.Commit(ctx, opts.CommitOptions)
		}
	}
	if err != nil {
		return err
	}
	if opts.push && !opts.DryRun {
		return a.pushAfterCommit(ctx, t, held, result, opts.Keep)
	}
	err = a.printDone("committed", result, opts.DryRun)
	if !opts.push {
		a.sayHeld(t.s)
	}
	return err
}

func (a *app) pushAfterCommit(ctx context.Context, t target, held []session.Push, result *session.Result, keep bool) error {
	opts := a.sendOptions()
	opts.OnlyLanded, opts.Keep = true, keep
	sent, ended, err := session.OutboxOf(t.s).Send(ctx, held, opts)
	result.Ended = result.Ended || ended
	var printErr error
	if !a.json {
		printErr = a.printDone("committed", result, false)
	}
	if err := errors.Join(err, a.saySent(t.s, sent)); err != nil {
		return hint.With(fmt.Errorf("the commit is done, but %w", err), hint.Of(err))
	} else if a.json {
		return a.printDone("committed", result, false)
	}
	return printErr
}

func (a *app) promptForPicks(ctx context.Context, t target, sel session.Selection) ([]session.Pick, error) {
	if !isTerminal(a.stdin) {
		return nil, hint.New("commit -p needs a terminal", "name hunks with --hunk PATH:N instead")
	}
	reader := &reviewReader{review: func(ctx context.Context) (*session.Review, error) {
		r, err := t.s.Review(ctx)
		if err != nil {
			return nil, err
		}
		return r.Filter(sel)
	}}
	listing, err := reader.List(ctx)
	if err != nil {
		return nil, err
	}
	picks, err := tui.Prompt(ctx, reader, listing.Changes, tui.Terminal{In: a.stdin, Out: a.stderr, Err: a.stderr}, bool(a.palette(a.stderr)))
	return sessionPicks(picks), err
}

// confirmUnpicked asks whether to go on, if the picked git commits hold changes that were turned down.
func (a *app) confirmUnpicked(ctx context.Context, t target, opts session.CommitOptions) (agreed bool, err error) {
	if opts.DryRun {
		return true, nil
	}
	unpicked := unpickedInCommits(ctx, t.s, opts)
	if len(unpicked) == 0 {
		return true, nil
	}
	a.say("the git commits that you picked hold unpicked changes to %s", text.QuoteSome(unpicked))
	key, err := a.askKey("commit them anyway? [y/n] ", "yn")
	if key != 'y' && err == nil {
		a.say("nothing was committed; `wouldbe discard` takes a change out of the commits")
	}
	return key == 'y' && err == nil, err
}

// unpickedInCommits returns Result.Unpicked of a dry run. If that fails, so will the commit, which says why.
func unpickedInCommits(ctx context.Context, s *session.Session, opts session.CommitOptions) []string {
	opts.DryRun, opts.Check = true, session.Command{}
	if result, err := s.Commit(ctx, opts); err == nil {
		return result.Unpicked
	}
	return nil
}
