package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A gitError means that git ran and exited with an error, as opposed to a failure to start it.
type gitError string

func (e gitError) Error() string { return string(e) }

func isGitError(err error) bool {
	_, ok := errors.AsType[gitError](err)
	return ok
}

// runCommand returns a command's output. If git exits with an error, that is a gitError with git's last line.
func runCommand(cmd *exec.Cmd, input io.Reader) (string, error) {
	var stdout strings.Builder
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, &stdout, &stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		said := strings.TrimSpace(stderr.String())
		said = strings.TrimPrefix(said[strings.LastIndexByte(said, '\n')+1:], "fatal: ")
		err = gitError("git: " + said)
	}
	return stdout.String(), err
}

// queryRealRepo runs a query in the user's real repository, with their own environment. It is only for commands
// that run no program and read no index, such as config, var and rev-parse.
func queryRealRepo(ctx context.Context, gitDir tree.Path, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "GIT_DIR="+string(gitDir), "LC_ALL=C")
	return runCommand(cmd, nil)
}

// splitAtNUL splits output whose every record ends in a NUL.
func splitAtNUL(out string) []string {
	all := strings.Split(out, "\x00")
	return all[:len(all)-1]
}
