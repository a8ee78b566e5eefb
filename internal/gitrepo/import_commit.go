package gitrepo

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
)

// ImportCommit copies one of the session's commits, and what it needs, into the real repository's objects, as a fetch
// would. No ref leads to it afterwards.
func ImportCommit(ctx context.Context, sides Sides, commit string) error {
	c := newComparison(ctx, sides.withInferredBase())
	temp := c.objects.openRepo()
	if temp == nil {
		return c.err
	} else if _, err := temp.run("", "cat-file", "-e", commit); err != nil {
		return errors.New("its commits are no longer in the session, or hold what you discarded")
	}
	revisions := commit + "\n--not\n"
	known, err := queryRealRepo(ctx, c.Dir, "rev-parse", "--all")
	if err != nil {
		return err
	}
	pack, err := os.CreateTemp(sides.TempDir, "pack")
	if err != nil {
		return err
	}
	defer pack.Close()
	packer := temp.command("pack-objects", "--quiet", "--revs", "--stdout")
	packer.Stdin, packer.Stdout = strings.NewReader(revisions+known), pack
	if err := packer.Run(); err != nil {
		return errors.New("its commits are not whole in the session")
	} else if _, err := pack.Seek(0, 0); err != nil {
		return err
	}
	// Git checks each object's name against its content here.
	index := exec.CommandContext(ctx, "git", "index-pack", "--stdin")
	index.Dir, index.Env = "/", append(os.Environ(), "GIT_DIR="+string(c.Dir))
	_, err = runCommand(index, pack)
	return err
}
