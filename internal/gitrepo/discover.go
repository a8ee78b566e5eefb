package gitrepo

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Discover finds the work tree that encloses dir, which is absolute and has no symlink in it,
// without running git. gitDirs holds its git directory and then, if that is another, its common one.
func Discover(dir string) (worktree tree.Path, gitDirs []tree.Path, ok bool) {
	for at := tree.Path(filepath.Clean(dir)); ; at = at.Dir() {
		if gitDirs := gitDirsOf(at); gitDirs != nil {
			return at, gitDirs, true
		}
		if at == "/" || !filepath.IsAbs(dir) {
			return "", nil, false
		}
	}
}

// commonDir returns the directory with a repository's refs and objects, among the gitDirs that Discover returns.
func commonDir(gitDirs []tree.Path) tree.Path { return gitDirs[len(gitDirs)-1] }

// gitDirsOf returns the git directories of the work tree whose top is given, as Discover does, or nil.
func gitDirsOf(worktree tree.Path) []tree.Path {
	gitDir := worktree.Join(".git")
	info, err := os.Lstat(string(gitDir))
	if err != nil {
		return nil
	}
	if !info.IsDir() {
		target, ok := strings.CutPrefix(readPointer(gitDir), "gitdir: ")
		if !ok {
			target = ".git" // ".git" may be a symlink to a directory.
		}
		if gitDir = resolvePath(worktree, target); gitDir == "" {
			return nil
		}
	}
	if _, err := os.Lstat(string(gitDir.Join("HEAD"))); err != nil {
		return nil
	}
	if target := readPointer(gitDir.Join("commondir")); target != "" {
		if common := resolvePath(gitDir, target); common != "" && common != gitDir {
			return []tree.Path{gitDir, common}
		}
	}
	return []tree.Path{gitDir}
}

// readPointer returns the one line of a small real file, or "".
func readPointer(p tree.Path) string {
	f, err := os.OpenFile(string(p), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, 2*unix.PathMax))
	if err != nil {
		return ""
	}
	return strings.TrimRight(string(data), "\r\n")
}

// resolvePath returns the real path of target as seen from dir, or "".
func resolvePath(dir tree.Path, target string) tree.Path {
	if !filepath.IsAbs(target) {
		target = string(dir) + "/" + target
	}
	resolved, err := filepath.EvalSymlinks(target)
	if err != nil {
		return ""
	}
	return tree.Path(resolved)
}

// Companions lists the paths whose base must be recorded as soon as anything in gitDir is touched. They
// give meaning to other paths: a ref without a file of its own is in packed-refs, and an index goes with a
// HEAD. Recording the base of such a path does not make it a change.
func Companions(live tree.Reader, gitDir tree.Path) ([]tree.Path, error) {
	paths := []tree.Path{gitDir.Join("HEAD"), gitDir.Join("packed-refs"), gitDir.Join(reftableList)}
	names, err := live.List(gitDir.Join("worktrees"))
	for _, name := range names {
		paths = append(paths, gitDir.Join("worktrees/"+name+"/HEAD"))
	}
	return paths, err
}

// readSmallFile returns the content of a regular file of up to limit bytes, or nil if there is none that can be read.
func readSmallFile(files tree.Reader, file tree.Path, limit int64) []byte {
	n, err := disk.StatRare(files, file)
	if err != nil || n.Kind != tree.File || n.Size > limit {
		return nil
	}
	data, err := n.Bytes()
	if err != nil {
		return nil
	}
	return data
}

// absoluteFrom returns the clean path that p means in the directory dir. It follows no symlink.
func absoluteFrom(dir tree.Path, p string) tree.Path {
	if filepath.IsAbs(p) {
		return tree.Path(filepath.Clean(p))
	}
	return tree.Path(filepath.Join(string(dir), p))
}
