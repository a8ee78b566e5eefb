package tui

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
)

// Run shows the review screen until the user quits or a signal ends it, and restores the terminal.
// The Result is valid even with an error. Ctrl-C in a program that the screen has started raises
// SIGINT here too, so ctx should not end on that signal.
func Run(ctx context.Context, opts Options) (Result, error) {
	return run(ctx, opts, func(*app) {})
}

// RunDashboard shows the dashboard as Run shows the review. Of the options, it uses Terminal and NoColor.
func RunDashboard(ctx context.Context, board Board, opts Options) error {
	_, err := run(ctx, opts, func(a *app) { a.push(newDashboard(a, board)) })
	return err
}

func run(ctx context.Context, opts Options, prepare func(*app)) (Result, error) {
	// Bubble Tea handles SIGINT and SIGTERM.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	profile := colorprofile.Detect(opts.Terminal.Out, os.Environ())
	if opts.NoColor || os.Getenv("NO_COLOR") != "" {
		profile = min(profile, colorprofile.ASCII)
	}
	a := newApp(ctx, opts, profile)
	prepare(a)
	_, err := tea.NewProgram(a, tea.WithContext(ctx), tea.WithFPS(120), tea.WithColorProfile(profile),
		tea.WithInput(opts.Terminal.In), tea.WithOutput(opts.Terminal.Out)).Run()
	if ctx.Err() != nil || errors.Is(err, tea.ErrInterrupted) {
		err = nil
	}
	stop()
	a.finishJob()
	err = errors.Join(a.fatal, err, a.closeSession())
	return Result{Log: a.log, Feedback: strings.Join(a.feedback, "\n")}, err
}

// guessDark guesses whether the background is dark. The guess stands until the terminal reports its
// background colour, which some terminals never do.
func guessDark() bool {
	colors := os.Getenv("COLORFGBG")
	return !strings.HasSuffix(colors, ";15") && !strings.HasSuffix(colors, ";7")
}
