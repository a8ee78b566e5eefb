package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A tempRepo is a repository of our own making, which borrows the objects of others. Git touches
// the time of a borrowed object when told to write it again, so one that borrows is only read.
type tempRepo struct {
	ctx        context.Context
	dir        tree.Path // holds "git" and an empty work tree, "work"
	format     objectFormat
	alternates []string
}

func newTempRepo(ctx context.Context, parent string, f objectFormat) (*tempRepo, error) {
	dir, err := os.MkdirTemp(parent, "wouldbe-git")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	s := &tempRepo{ctx: ctx, dir: tree.Path(dir), format: f}
	// A commit graph may name commits that are gone, which would hide their loss.
	config := "[core]\ncommitGraph = false\nmultiPackIndex = false\nrepositoryFormatVersion = 0\n"
	if f != formatSHA1 {
		config += "repositoryFormatVersion = 1\n[extensions]\nobjectFormat = " + string(f) + "\n"
	}
	for _, sub := range []string{"work", "git/refs", "git/objects"} {
		err = errors.Join(err, os.MkdirAll(s.path(sub), 0o700))
	}
	return s, errors.Join(err, s.write("git/config", []byte(config)), s.write("git/HEAD", []byte("ref: refs/heads/none\n")))
}

func (s *tempRepo) path(rel string) string { return string(s.dir.Join(rel)) }

func (s *tempRepo) remove() error { return tree.RemoveAll(s.dir) }

func (s *tempRepo) write(rel string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(s.path(rel)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.path(rel), data, 0o600)
}

// borrow adds an object directory. It goes by a symlink, which spares quoting its name.
func (s *tempRepo) borrow(objects tree.Path) error {
	name := "lent" + strconv.Itoa(len(s.alternates))
	if err := os.Symlink(string(objects), s.path(name)); err != nil {
		return err
	}
	s.alternates = append(s.alternates, "../../"+name+"\n")
	return s.write("git/objects/info/alternates", []byte(strings.Join(s.alternates, "")))
}

// link makes a file's content readable at rel: by a symlink if it is on disk, or else as a copy.
func (s *tempRepo) link(rel string, n tree.Node) error {
	stream, err := n.Open()
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := os.MkdirAll(filepath.Dir(s.path(rel)), 0o700); err != nil {
		return err
	}
	if f, ok := stream.(*os.File); ok {
		if where := pathOfOpenFile(f); where != "" {
			return os.Symlink(where, s.path(rel))
		}
	}
	return s.copy(rel, n)
}

func (s *tempRepo) copy(rel string, n tree.Node) error {
	if err := os.MkdirAll(filepath.Dir(s.path(rel)), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(s.path(rel), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(tree.CopyContent(f, n), f.Close())
}

// pathOfOpenFile returns a path that leads to an open file, or "".
func pathOfOpenFile(f *os.File) string {
	where, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(f.Fd())))
	if err != nil {
		return ""
	}
	opened, err := f.Stat()
	if err != nil {
		return ""
	}
	if named, err := os.Stat(where); err != nil || !os.SameFile(opened, named) {
		return ""
	}
	return where
}

func (s *tempRepo) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, "git", args...)
	cmd.Dir = s.path("work")
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + string(s.dir), "LC_ALL=C",
		"GIT_DIR=" + s.path("git"), "GIT_WORK_TREE=" + cmd.Dir,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1",
	}
	return cmd
}

func (s *tempRepo) run(input string, args ...string) (string, error) {
	return runCommand(s.command(args...), strings.NewReader(input))
}

// A gitError is git's own refusal, as opposed to a failure to start it.
type gitError string

func (e gitError) Error() string { return string(e) }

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

func isGitError(err error) bool {
	_, ok := errors.AsType[gitError](err)
	return ok
}

// splitAtNUL splits output whose every record ends in a NUL.
func splitAtNUL(out string) []string {
	all := strings.Split(out, "\x00")
	return all[:len(all)-1]
}

// listTree returns the entries of a tree or commit; with "-r" among flags, every file below it.
func (s *tempRepo) listTree(id oid, flags ...string) (map[string]fileVersion, error) {
	files := map[string]fileVersion{}
	if id == "" {
		return files, nil
	}
	out, err := s.run("", append(append([]string{"ls-tree", "-z"}, flags...), string(id))...)
	if err != nil {
		return nil, err
	}
	for _, record := range splitAtNUL(out) {
		about, path, _ := strings.Cut(record, "\t")
		octal, _, _ := strings.Cut(about, " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		if err != nil {
			return nil, fmt.Errorf("git ls-tree printed %q", record)
		}
		files[path] = fileVersion{uint32(mode), oid(about[strings.LastIndexByte(about, ' ')+1:])}
	}
	return files, nil
}

// expandIndex has git turn a split or sparse index into a plain one. r and gitDir hold its shared part.
func (s *tempRepo) expandIndex(data []byte, r tree.Reader, gitDir tree.Path) ([]indexEntry, error) {
	names, err := r.List(gitDir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, err := os.Lstat(s.path("git/" + name)); err == nil || !strings.HasPrefix(name, "sharedindex.") {
			continue
		}
		// A copy, because git touches the shared index that it reads.
		n, err := r.Stat(gitDir.Join(name))
		if err == nil && n.Kind == tree.File {
			err = s.copy("git/"+name, n)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := s.write("git/index", data); err != nil {
		return nil, err
	}
	if _, err := s.run("", "update-index", "--no-split-index", "--force-write-index"); err != nil {
		return nil, err
	}
	if data, err = os.ReadFile(s.path("git/index")); err != nil {
		return nil, err
	}
	return parseIndex(data, s.format)
}

// tempRepoBorrowing makes its scratch repository in tempDir or, if that is "", in the system's.
func tempRepoBorrowing(ctx context.Context, common tree.Path, tempDir string) (*tempRepo, error) {
	config, err := os.ReadFile(string(common.Join("config")))
	if err != nil && !tree.Missing(err) {
		return nil, err
	}
	s, err := newTempRepo(ctx, tempDir, formatOf(config))
	if err != nil {
		return nil, err
	}
	if err := s.borrow(common.Join("objects")); err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}
