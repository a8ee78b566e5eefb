package gitrepo

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Blobs reads blobs from a real repository through one git process. It is safe for concurrent use.
type Blobs struct {
	mu   sync.Mutex
	repo *tempRepo
	cmd  *exec.Cmd
	in   io.WriteCloser
	out  *bufio.Reader
}

// OpenBlobs starts a reader for the repository of a work tree. Close it.
func OpenBlobs(ctx context.Context, worktree tree.Path, tempDir string) (*Blobs, error) {
	dirs := gitDirsOf(worktree)
	if dirs == nil {
		return nil, fmt.Errorf("%s is not a git work tree", worktree)
	}
	temp, err := tempRepoBorrowing(ctx, commonDir(dirs), tempDir)
	if err != nil {
		return nil, err
	}
	blobs, err := startBlobs(temp)
	if err != nil {
		return nil, errors.Join(err, temp.remove())
	}
	return blobs, nil
}

func startBlobs(temp *tempRepo) (blobs *Blobs, err error) {
	cmd := temp.command("cat-file", "--batch=%(objectsize)")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	return &Blobs{repo: temp, cmd: cmd, in: in, out: bufio.NewReader(out)}, nil
}

// Get returns a blob's bytes. If the blob has been pruned, the error is tree.ErrNoContent. Get has no
// limit on size, so the caller should check Clean.Entry first.
func (b *Blobs) Get(id string) ([]byte, error) {
	if !b.repo.format.valid(id) {
		return nil, fmt.Errorf("blob %q: %w", id, tree.ErrNoContent)
	}
	return b.read(id, math.MaxInt)
}

// At returns the bytes of a file in the commit of a position. The path is relative to the work tree. If
// the commit has no such file, or the file is larger than limit, the error is tree.ErrNoContent.
func (b *Blobs) At(p Position, path string, limit int) ([]byte, error) {
	if !b.repo.format.valid(p.Commit) || strings.ContainsAny(path, "\r\n") {
		return nil, tree.ErrNoContent
	}
	return b.read(p.Commit+":"+path, limit)
}

func (b *Blobs) read(id string, limit int) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, err := io.WriteString(b.in, id+"\n"); err != nil {
		return nil, fmt.Errorf("ask git for blob %s: %w", id, err)
	}
	header, err := b.out.ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("read blob %s: %w", id, err)
	}
	size, err := strconv.Atoi(strings.TrimSpace(header))
	if err != nil {
		return nil, fmt.Errorf("blob %s: %w", id, tree.ErrNoContent)
	}
	if size > limit {
		_, err := b.out.Discard(size + 1)
		return nil, cmp.Or(err, tree.ErrNoContent)
	}
	data := make([]byte, size+1)
	if _, err := io.ReadFull(b.out, data); err != nil {
		return nil, fmt.Errorf("read blob %s: %w", id, err)
	}
	return data[:size], nil
}

// Close ends the git process.
func (b *Blobs) Close() error {
	return errors.Join(b.stop(), b.repo.remove())
}

// stop ends the git process, and leaves its repository.
func (b *Blobs) stop() error { return errors.Join(b.in.Close(), b.cmd.Wait()) }
