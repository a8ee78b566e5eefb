package gitrepo

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Clean is a real file whose bytes git holds.
type Clean struct {
	Blob string
	// Entry is the file as it was seen, without extended attributes. The blob stands for the file
	// for as long as it is Unmodified.
	Entry tree.Entry
}

// CleanBlobs returns the files of a real work tree that its index shows to be, byte for byte, a
// blob in the repository. It reads none of them. Without a repository it returns none.
func CleanBlobs(ctx context.Context, worktree tree.Path, tempDir string) (clean map[tree.Path]Clean, err error) {
	dirs := gitDirsOf(worktree)
	if dirs == nil {
		return nil, nil
	}
	n, err := tree.Live().Stat(dirs[0].Join("index"))
	if err != nil || n.Kind != tree.File || n.Size > maxMetadata {
		return nil, err
	}
	data, err := n.Bytes()
	if err != nil {
		return nil, err
	}
	s, err := borrowReal(ctx, dirs[len(dirs)-1], tempDir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.remove()) }()
	entries, err := parseIndex(data, s.format)
	if errors.Is(err, errIndirect) {
		entries, err = s.flatten(data, tree.Live(), dirs[0])
	}
	if err != nil {
		return nil, err
	}
	clean, paths, err := unmodified(ctx, worktree, entries, n.Mtime)
	if err != nil {
		return nil, err
	}
	if err := s.dropConverted(clean, paths, worktree, dirs); err != nil {
		return nil, err
	}
	return clean, nil
}

// unmodified returns the files that match their entries, and their relative paths in order.
func unmodified(ctx context.Context, worktree tree.Path, entries []indexEntry, indexTime int64) (map[tree.Path]Clean, []string, error) {
	clean := make(map[tree.Path]Clean, len(entries))
	var paths []string
	cursor := tree.Live().Cursor()
	defer cursor.Close()
	for _, e := range entries {
		if err := context.Cause(ctx); err != nil {
			return nil, nil, err
		}
		if !e.regular() || e.flags != 0 || e.extended != 0 || strings.Contains("/"+e.path, "/../") {
			continue
		}
		p := worktree.Join(e.path)
		dir, name, err := cursor.Parent(p)
		if err != nil {
			continue // out of reach is not clean
		}
		// A file changed in the tick in which the index was written may differ and still match.
		if file, err := dir.Lstat(name); err == nil && e.stat.matches(file) && max(file.Mtime, file.Ctime) < indexTime {
			clean[p], paths = Clean{string(e.id), file}, append(paths, e.path)
		}
	}
	return clean, paths, nil
}

func (s statData) matches(e tree.Entry) bool {
	return e.Kind == tree.File && s.ino == uint32(e.Ino) && int64(s.size) == e.Size &&
		int64(s.mtime)*1e9+int64(s.mtimeNanos) == e.Mtime && int64(s.ctime)*1e9+int64(s.ctimeNanos) == e.Ctime
}

// dropConverted removes the files that git stores in another form. Converting line ends or $Id$
// always changes the size; filters and encodings need not, so they are asked about.
func (s *scratch) dropConverted(clean map[tree.Path]Clean, paths []string, worktree tree.Path, dirs []tree.Path) error {
	config, err := readUserConfig(s.ctx, dirs[0])
	if err != nil {
		return err
	}
	if err := s.adoptAttributes(config, dirs[len(dirs)-1]); err != nil {
		return err
	}
	filtered, err := s.attributes(worktree, paths, "filter", "working-tree-encoding")
	if err != nil {
		return err
	}
	var ids strings.Builder
	for _, rel := range paths {
		ids.WriteString(clean[worktree.Join(rel)].Blob + "\n")
	}
	out, err := s.run(ids.String(), "cat-file", "--buffer", "--batch-check=%(objectsize)")
	if err != nil {
		return err
	}
	for _, rel := range paths {
		var size string
		size, out, _ = strings.Cut(out, "\n")
		if p := worktree.Join(rel); filtered[rel] != "" || size != strconv.FormatInt(clean[p].Entry.Size, 10) {
			delete(clean, p)
		}
	}
	return nil
}

// borrowReal makes its scratch repository in tempDir or, if that is "", in the system's.
func borrowReal(ctx context.Context, common tree.Path, tempDir string) (*scratch, error) {
	config, err := os.ReadFile(string(common.Join("config")))
	if err != nil && !tree.Missing(err) {
		return nil, err
	}
	s, err := newScratch(ctx, tempDir, formatOf(config))
	if err != nil {
		return nil, err
	}
	if err := s.borrow(common.Join("objects")); err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}

// Blobs reads blobs from a real repository through one git process. It is safe for concurrent use.
type Blobs struct {
	mu      sync.Mutex
	scratch *scratch
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
}

// OpenBlobs starts a reader for the repository of a work tree. Close it.
func OpenBlobs(ctx context.Context, worktree tree.Path, tempDir string) (*Blobs, error) {
	dirs := gitDirsOf(worktree)
	if dirs == nil {
		return nil, fmt.Errorf("%s is not a git work tree", worktree)
	}
	s, err := borrowReal(ctx, dirs[len(dirs)-1], tempDir)
	if err != nil {
		return nil, err
	}
	cmd := s.command("cat-file", "--batch=%(objectsize)")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return &Blobs{scratch: s, cmd: cmd, in: in, out: bufio.NewReader(out)}, nil
}

// Get returns a blob's bytes. If it has been pruned, the error is tree.ErrNoContent. The caller
// bounds the size, by Clean.Entry.
func (b *Blobs) Get(id string) ([]byte, error) {
	if !b.scratch.format.valid(id) {
		return nil, fmt.Errorf("blob %q: %w", id, tree.ErrNoContent)
	}
	return b.read(id, math.MaxInt)
}

// At returns the bytes that a commit has at a path, relative to the work tree. If it has none there, or
// more than limit, the error is tree.ErrNoContent.
func (b *Blobs) At(p Position, path string, limit int) ([]byte, error) {
	if !b.scratch.format.valid(p.Commit) || strings.ContainsAny(path, "\r\n") {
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
	return errors.Join(b.in.Close(), b.cmd.Wait(), b.scratch.remove())
}
