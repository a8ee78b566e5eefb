package main

import (
	"context"
	"errors"
	"os/exec"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
)

// frozenOptions are --frozen and --from. With neither on nor off, the configuration decides.
type frozenOptions struct {
	on, off bool
	from    string
}

func (o *frozenOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolFunc("frozen", "keep the workspace and its repository as they are now, until refresh", func(value string) (err error) {
		o.on, err = strconv.ParseBool(value)
		o.off = !o.on
		return err
	})
	flags.Func("from", "start frozen, with HEAD, the index and the tracked files at `REF`", func(value string) error {
		if o.from = value; value == "" {
			return errors.New("it needs a branch, a tag or a commit")
		}
		return nil
	})
}

func (o frozenOptions) addTo(create *session.CreateOptions) error {
	if o.off && o.from != "" {
		return hint.New("a session that starts with --from is always frozen", "leave out --frozen=false")
	}
	create.Frozen, create.Live, create.From = o.on, o.off, o.from
	return nil
}

// branchNames completes --from.
func branchNames(ctx context.Context, w *session.Workspace, _ string) ([]string, error) {
	out, err := exec.CommandContext(ctx, "git", "-C", w.Dir(), "for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes", "refs/tags").Output()
	return strings.Fields(string(out)), err
}
