package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newServeSSH(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "serve-ssh",
		Short: "Speak SSH on standard input and output, into a session",
		Long: `Serve one SSH connection into a session, running or not: commands, terminals, SFTP and forwarded ports.
It needs no port, key or daemon, and is meant for ssh's ProxyCommand. wouldbe ide sets that up.`,
		Example: `  ssh -o ProxyCommand='wouldbe serve-ssh -s fix' -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null fix`,
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if isTerminal(a.stdout) {
				return hint.New("serve-ssh is for ssh to run, as its ProxyCommand", "`wouldbe ide --print` shows how")
			}
			w, err := a.workspace(cmd.Context())
			if err != nil {
				return err
			}
			s, err := w.Session(a.requestedName())
			if err != nil {
				return err
			}
			defer s.Close()
			// ssh hangs up on its ProxyCommand as it leaves. The closed streams say so too, and let the run finish.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
			exit, err := session.EditingOf(s).ServeSSH(cmd.Context(), a.commandOnOwnStreams(target{w, s}, nil))
			if hungUp := exit.Status == 128+int(syscall.SIGHUP); err == nil && exit.Status != 0 && !hungUp {
				return exitError{status: exitFailure}
			}
			return err
		},
	}
}
