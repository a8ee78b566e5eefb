package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A tempRepo is a temporary repository with an empty configuration, which can borrow the objects of
// others. When git is told to write an object that it has borrowed, it updates the time of the borrowed
// file. So git must only read in a tempRepo that borrows.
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
	temp := &tempRepo{ctx: ctx, dir: tree.Path(dir), format: f}
	// Commit graphs are turned off: one may list commits that are gone, and git would not notice their loss.
	config := "[core]\ncommitGraph = false\nmultiPackIndex = false\nrepositoryFormatVersion = 0\n"
	if f != formatSHA1 {
		config += "repositoryFormatVersion = 1\n[extensions]\nobjectFormat = " + string(f) + "\n"
	}
	for _, sub := range []string{"work", "git/refs", "git/objects"} {
		err = errors.Join(err, os.MkdirAll(temp.path(sub), 0o700))
	}
	return temp, errors.Join(err, temp.write("git/config", []byte(config)), temp.write("git/HEAD", []byte("ref: refs/heads/none\n")))
}

func (t *tempRepo) path(rel string) string { return string(t.dir.Join(rel)) }

func (t *tempRepo) remove() error { return tree.RemoveAll(t.dir) }

func (t *tempRepo) write(rel string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(t.path(rel)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(t.path(rel), data, 0o600)
}

// borrow makes the objects in another directory readable. The list of alternates names a symlink to the
// directory, so the directory's name needs no quoting.
func (t *tempRepo) borrow(objects tree.Path) error {
	name := "lent" + strconv.Itoa(len(t.alternates))
	if err := os.Symlink(string(objects), t.path(name)); err != nil {
		return err
	}
	t.alternates = append(t.alternates, "../../"+name+"\n")
	return t.write("git/objects/info/alternates", []byte(strings.Join(t.alternates, "")))
}

// link makes a file's content readable at rel: by a symlink if it is on disk, or else as a copy.
func (t *tempRepo) link(rel string, n tree.Node) error {
	stream, err := n.Open()
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := os.MkdirAll(filepath.Dir(t.path(rel)), 0o700); err != nil {
		return err
	}
	if f, ok := stream.(*os.File); ok {
		if where := pathOfOpenFile(f); where != "" {
			return os.Symlink(where, t.path(rel))
		}
	}
	return t.copy(rel, n)
}

func (t *tempRepo) copy(rel string, n tree.Node) error {
	if err := os.MkdirAll(filepath.Dir(t.path(rel)), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(t.path(rel), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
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

func (t *tempRepo) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.ctx, "git", args...)
	cmd.Dir = t.path("work")
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + string(t.dir), "LC_ALL=C",
		"GIT_DIR=" + t.path("git"), "GIT_WORK_TREE=" + cmd.Dir,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1",
	}
	return cmd
}

func (t *tempRepo) run(input string, args ...string) (string, error) {
	return runCommand(t.command(args...), strings.NewReader(input))
}

// listTree returns the entries of a tree or commit; with "-r" among flags, every file below it.
func (t *tempRepo) listTree(id oid, flags ...string) (map[string]fileVersion, error) {
	if id == "" {
		return map[string]fileVersion{}, nil
	}
	out, err := t.run("", append(append([]string{"ls-tree", "-z"}, flags...), string(id))...)
	if err != nil {
		return nil, err
	}
	return parseTreeListing(out)
}

// parseTreeListing reads the output of `git ls-tree -z`.
func parseTreeListing(out string) (map[string]fileVersion, error) {
	files := map[string]fileVersion{}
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

// expandIndex has git turn a split or sparse index into a plain one. The shared part of a split index is
// read from gitDir in r.
func (t *tempRepo) expandIndex(data []byte, r tree.Reader, gitDir tree.Path) ([]indexEntry, error) {
	names, err := r.List(gitDir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, err := os.Lstat(t.path("git/" + name)); err == nil || !strings.HasPrefix(name, "sharedindex.") {
			continue
		}
		// The shared index is copied, because git updates its time when reading it.
		n, err := r.Stat(gitDir.Join(name))
		if err == nil && n.Kind == tree.File {
			err = t.copy("git/"+name, n)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := t.write("git/index", data); err != nil {
		return nil, err
	}
	if _, err := t.run("", "update-index", "--no-split-index", "--force-write-index"); err != nil {
		return nil, err
	}
	if data, err = os.ReadFile(t.path("git/index")); err != nil {
		return nil, err
	}
	return parseIndex(data, t.format)
}

// tempRepoBorrowing makes a temporary repository that borrows the objects of a real one. It is made in
// tempDir or, if that is "", in the system's temporary directory.
func tempRepoBorrowing(ctx context.Context, common tree.Path, tempDir string) (*tempRepo, error) {
	config, err := os.ReadFile(string(common.Join("config")))
	if err != nil && !tree.Missing(err) {
		return nil, err
	}
	temp, err := newTempRepo(ctx, tempDir, formatOf(config))
	if err != nil {
		return nil, err
	}
	if err := temp.borrow(common.Join("objects")); err != nil {
		return nil, errors.Join(err, temp.remove())
	}
	return temp, nil
}
