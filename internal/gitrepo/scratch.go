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

// A scratch is a repository of our own making, which borrows the objects of others. Git touches
// the time of a borrowed object when told to write it again, so one that borrows is only read.
type scratch struct {
	ctx    context.Context
	dir    tree.Path // holds "git" and an empty work tree, "work"
	format format
	lent   []string
}

func newScratch(ctx context.Context, parent string, f format) (*scratch, error) {
	dir, err := os.MkdirTemp(parent, "wouldbe-git")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	s := &scratch{ctx: ctx, dir: tree.Path(dir), format: f}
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

func (s *scratch) path(rel string) string { return string(s.dir.Join(rel)) }

func (s *scratch) remove() error { return tree.RemoveAll(s.dir) }

func (s *scratch) write(rel string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(s.path(rel)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.path(rel), data, 0o600)
}

// borrow adds an object directory. It goes by a symlink, which spares quoting its name.
func (s *scratch) borrow(objects tree.Path) error {
	name := "lent" + strconv.Itoa(len(s.lent))
	if err := os.Symlink(string(objects), s.path(name)); err != nil {
		return err
	}
	s.lent = append(s.lent, "../../"+name+"\n")
	return s.write("git/objects/info/alternates", []byte(strings.Join(s.lent, "")))
}

// link makes a file's content readable at rel: by a symlink if it is on disk, or else as a copy.
func (s *scratch) link(rel string, n tree.Node) error {
	stream, err := n.Open()
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := os.MkdirAll(filepath.Dir(s.path(rel)), 0o700); err != nil {
		return err
	}
	if f, ok := stream.(*os.File); ok {
		if where := whereIs(f); where != "" {
			return os.Symlink(where, s.path(rel))
		}
	}
	return s.copy(rel, n)
}

func (s *scratch) copy(rel string, n tree.Node) error {
	if err := os.MkdirAll(filepath.Dir(s.path(rel)), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(s.path(rel), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(tree.CopyContent(f, n), f.Close())
}

// whereIs returns a path that leads to an open file, or "".
func whereIs(f *os.File) string {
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

func (s *scratch) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, "git", args...)
	cmd.Dir = s.path("work")
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + string(s.dir), "LC_ALL=C",
		"GIT_DIR=" + s.path("git"), "GIT_WORK_TREE=" + cmd.Dir,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1",
	}
	return cmd
}

func (s *scratch) run(input string, args ...string) (string, error) {
	return output(s.command(args...), strings.NewReader(input))
}

// A gitError is git's own refusal, as opposed to a failure to start it.
type gitError string

func (e gitError) Error() string { return string(e) }

func output(cmd *exec.Cmd, input io.Reader) (string, error) {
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

func refused(err error) bool {
	_, ok := errors.AsType[gitError](err)
	return ok
}

// records splits output whose every record ends in a NUL.
func records(out string) []string {
	all := strings.Split(out, "\x00")
	return all[:len(all)-1]
}

// listTree returns the entries of a tree or commit; with "-r" among flags, every file below it.
func (s *scratch) listTree(id oid, flags ...string) (map[string]version, error) {
	files := map[string]version{}
	if id == "" {
		return files, nil
	}
	out, err := s.run("", append(append([]string{"ls-tree", "-z"}, flags...), string(id))...)
	if err != nil {
		return nil, err
	}
	for _, record := range records(out) {
		about, path, _ := strings.Cut(record, "\t")
		octal, _, _ := strings.Cut(about, " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		if err != nil {
			return nil, fmt.Errorf("git ls-tree printed %q", record)
		}
		files[path] = version{uint32(mode), oid(about[strings.LastIndexByte(about, ' ')+1:])}
	}
	return files, nil
}

// flatten has git turn a split or sparse index into a plain one. r and gitDir hold its shared part.
func (s *scratch) flatten(data []byte, r tree.Reader, gitDir tree.Path) ([]indexEntry, error) {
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
