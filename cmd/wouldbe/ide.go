package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/ide"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newIDE(a *app) *cobra.Command {
	var printOnly, agreed bool
	cmd := &cobra.Command{
		Use:   "ide [PROGRAM]",
		Short: "Open a session in VS Code or another editor, over SSH",
		Long: `Give ssh a host that leads into the session, and open the workspace there in an editor: VS Code, VSCodium, Cursor,
Windsurf, Zed, Emacs or Vim. Any other program is given an ssh:// address. The first time, wouldbe asks before it
adds one line to ~/.ssh/config. The editor's server runs in the session, and has a channel back to your desktop.`,
		Example: "  wouldbe ide\n  wouldbe ide -s fix zed\n  wouldbe ide --print >host.conf    only print the host, for ssh -F",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.onSession(func(_ context.Context, t target, args []string) error {
			access, err := sshAccessTo(t)
			if err != nil {
				return err
			} else if printOnly {
				_, err := fmt.Fprint(a.stdout, access.entry)
				return err
			}
			editor := cmp.Or(strings.Join(args, ""), ide.Installed())
			if _, err := exec.LookPath(editor); err != nil {
				return hint.New(cmp.Or(editor, "VS Code")+" is not on PATH", "name your editor, or use `wouldbe ide --print` to set up any other")
			}
			if err := a.includeHosts(access.config, agreed); err != nil {
				return err
			}
			a.say("%s is the SSH host %s", t.s.Name(), access.host.Name())
			run, err := access.open(editor, "")
			if err != nil {
				return err
			}
			run.Stdin, run.Stdout, run.Stderr = a.stdin, a.stdout, a.stderr
			return run.Run()
		}),
	}
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the host's entry for ssh, and change nothing")
	cmd.Flags().BoolVarP(&agreed, "yes", "y", false, "add the line to ~/.ssh/config without asking")
	return cmd
}

// sshAccess is what it takes for the user's ssh to reach a session.
type sshAccess struct {
	host   ide.Host
	config ide.Config
	// entry is the host's configuration, which is kept in entryFile.
	entry, entryFile string
}

func sshAccessTo(t target) (access sshAccess, err error) {
	place, placeErr := session.EditingOf(t.s).SSHPaths()
	program, programErr := os.Executable()
	home, homeErr := os.UserHomeDir()
	if err := cmp.Or(placeErr, programErr, homeErr); err != nil {
		return access, err
	}
	access = sshAccess{
		host:   ide.Host{Program: program, State: place.State, Workspace: t.w.Dir(), Session: t.s.Name()},
		config: ide.Config{File: filepath.Join(home, ".ssh/config"), Glob: place.Glob}, entryFile: place.File,
	}
	access.entry, err = access.host.Entry()
	return access, err
}

// open stores the host's entry, and returns the command that opens the workspace and, unless it is "", a file.
func (access sshAccess) open(editor, file string) (*exec.Cmd, error) {
	cmd := exec.Command(editor, ide.Args(editor, access.host.Name(), access.host.Workspace, file)...)
	return cmd, os.WriteFile(access.entryFile, []byte(access.entry), 0o600)
}

// includeHosts makes the user's ssh read the hosts of sessions, if they agree.
func (con *console) includeHosts(config ide.Config, agreed bool) error {
	if has, err := config.HasLine(); has || err != nil {
		return err
	}
	if !agreed && con.canAsk() {
		con.say("ssh finds sessions through this line, first in %s:\n  %s", config.File, config.Line())
		key, err := con.askKey("add it? [y] yes  [n] no: ", "yn")
		if agreed = key == 'y'; err != nil {
			return err
		}
	}
	if !agreed {
		return hint.New("ssh does not know the sessions yet; nothing was changed",
			fmt.Sprintf("give --yes, or put this line first in %s: %s", config.File, config.Line()))
	}
	return config.AddLine()
}
