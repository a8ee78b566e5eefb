package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newFeedback(a *app) *cobra.Command {
	var take bool
	var note string
	cmd := &cobra.Command{
		Use:   "feedback [--take | --add TEXT [PATH[:LINE]]]",
		Short: "Print the notes and rejections that the agent has not had, or add a note",
		Long: `Print your notes, what you discarded, and what a rewind or a refresh changed, as far as the session's
agent has not been told. An agent with hooks is told by itself, with its next request to its model. Any other
can run ` + "`wouldbe feedback --take`" + ` inside the session. A note can be added only from outside.`,
		Example: `  wouldbe feedback --add 'use a map here' src/app.go:40
  wouldbe feedback --take    print it for the last time`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.BoolVar(&take, "take", false, "mark what is printed as delivered")
	flags.StringVar(&note, "add", "", "add a note with this `TEXT`: on a line of the session's file, on a file, or on nothing")
	flags.Lookup("add").Annotations = map[string][]string{outsideOnly: {}}
	a.jsonFlag(cmd)
	cmd.RunE = a.onSession(func(ctx context.Context, t target, args []string) error {
		feedback := session.FeedbackOf(t.s)
		show := func(m session.Message) error { return a.printFeedback(t.s, m) }
		switch adds := flags.Changed("add"); {
		case adds && take:
			return hint.New("--add and --take exclude one another", "give only one")
		case adds:
			if err := a.addNote(ctx, feedback, note, args); err != nil || !a.json {
				return err
			}
		case len(args) > 0:
			return hint.New(fmt.Sprintf("feedback was given %q, and takes a path only with --add", args[0]), "write `wouldbe feedback --add TEXT PATH`")
		case take:
			return feedback.Take(ctx, show)
		}
		pending, err := feedback.Pending(ctx)
		if err != nil {
			return err
		}
		return show(pending)
	})
	return cmd
}

func (a *app) printFeedback(s *session.Session, m session.Message) error {
	if a.json {
		return a.printJSON(report.Feedback(s.Name(), m))
	}
	_, err := fmt.Fprint(a.stdout, m.Text)
	return err
}

// addNote adds a note at the place in args, if there is one. A file whose own name ends like a line number wins.
func (a *app) addNote(ctx context.Context, feedback session.Feedback, words string, args []string) error {
	note := session.Note{Text: words}
	if len(args) == 0 {
		_, err := feedback.AddNote(ctx, note)
		return err
	}
	place := args[0]
	if place == "" {
		return hint.New("an empty path names nothing", "leave it out for a note on no one file")
	}
	note.Path = a.absolutePath(place)
	_, err := feedback.AddNote(ctx, note)
	colon := strings.LastIndexByte(place, ':')
	line, lineErr := strconv.Atoi(place[colon+1:])
	if hasLine := colon > 0 && lineErr == nil; err == nil || !hasLine {
		return err
	} else if line < 1 {
		return hint.New(text.Quote(place)+" names no line; no note was added", "lines count from 1")
	}
	note.Path, note.Line = a.absolutePath(place[:colon]), line
	_, err = feedback.AddNote(ctx, note)
	return err
}
