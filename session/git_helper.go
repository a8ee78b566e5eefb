package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/outbox"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// runGitHelperIfAsked never returns in a process that the session's git has started as its remote helper.
func runGitHelperIfAsked() {
	if len(os.Args) != 4 || os.Args[1] != outbox.HelperFlag {
		return
	}
	helper := outbox.Helper{Name: os.Args[2], URL: os.Args[3], Messages: os.Stderr, Ask: func(r outbox.Request, answer io.Writer) error {
		var problem strings.Builder
		if status, err := ask(wireRequest{Git: &r}, answer, &problem); err != nil || status == 0 {
			return err
		}
		return errors.New(problem.String())
	}}
	helper.InPull = os.Getenv("GIT_REFLOG_ACTION") != ""
	if err := helper.Run(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "wouldbe:", text.Escape(err.Error()))
		os.Exit(1)
	}
	os.Exit(0)
}

// serveGit answers the remote helper.
func serveGit(ctx context.Context, h *head.Handle, r outbox.Request, answer io.Writer) error {
	meta, err := h.ReadMeta()
	if err != nil {
		return err
	} else if !meta.Policy.HoldPush {
		return errors.New("this session does not hold pushes")
	}
	service := outbox.Service{
		Repository: realRepository(h.Workspace), Box: head.OutboxOf(h), TempDir: h.Dir.FetchDir(), Offline: meta.Policy.Net == policy.Off,
	}
	if service.Remotes, err = service.Repository.Remotes(ctx); err != nil {
		return err
	}
	return service.Serve(ctx, r, answer)
}
