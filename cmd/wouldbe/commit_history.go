package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/session"
)

// historyFlags adds the flags that say what becomes of a session's commits.
func historyFlags(cmd *cobra.Command, opts *session.CommitOptions) {
	flags := cmd.Flags()
	flags.BoolFunc("rebase", "replay the session's commits on your branch as it is now", func(value string) error {
		on, err := strconv.ParseBool(value)
		if opts.Rebase = session.RebaseOff; on {
			opts.Rebase = session.RebaseOn
		}
		if err != nil {
			return errors.New("it is true or false")
		}
		return nil
	})
	flags.BoolVar(&opts.Squash, "squash", false, "make one git commit of what is picked, with the message of -m")
	// As with git, each further -m adds a paragraph.
	flags.FuncP("message", "m", "the `TEXT` of the commit that --squash or --branch makes", func(value string) error {
		if opts.Message = strings.TrimSpace(opts.Message + "\n\n" + value); opts.Message == "" {
			return errors.New("the message is empty")
		}
		return nil
	})
}

// rebaseShown returns the choice under which a commit does what a review has shown.
func rebaseShown(r *session.Review) session.Rebase {
	for _, c := range r.Changes {
		if choice := c.Rebase(); choice != "" {
			return choice
		}
	}
	return ""
}

// sayDestination says where a yes would put the session's commits.
func (con *console) sayDestination(r *session.Review) {
	for _, c := range r.Changes {
		if where := c.Destination(); where != "" {
			con.say("if you commit, %s", where)
		}
	}
}
