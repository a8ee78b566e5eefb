package runner

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/program"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// gitWrapper is a script that takes git's place. It is formatted with a shell, the settings and the path of the real
// git. Programs such as git-upload-pack are links to git, which goes by the name that it is called by.
const gitWrapper = `#!%s
# In a wouldbe session that holds pushes, this gives git its settings even if the environment was cleared.
set -- %s "$@"
case $GIT_CONFIG_PARAMETERS in
*"$1"*) ;;
*) export GIT_CONFIG_PARAMETERS="$1${GIT_CONFIG_PARAMETERS:+ $GIT_CONFIG_PARAMETERS}" GIT_LFS_SKIP_PUSH=1 ;;
esac
shift
case ${0##*/} in git-*) set -- "${0##*/git-}" "$@" ;; esac
exec %s "$@"
`

// wrapGits puts a script in place of each installed git, which restores settings that a program has removed from the
// environment. No file of settings could do that: the system's often does not exist, and the others are the user's.
func wrapGits(h *head.Head, spec *sandbox.Spec, settings string) {
	if spec.Confine != nil {
		return // Nothing can be mounted.
	}
	for i, git := range installedGits(h, spec.Env) {
		prefix := ownRunDir.Join("git").Join(strconv.Itoa(i))
		moved := string(prefix.Join("bin/git"))
		spec.InRun.Programs = withEntry(spec.InRun.Programs, moved, string(git))
		// Some builds find their libraries and helpers by their own path.
		for _, sibling := range []string{"etc", "lib", "lib64", "libexec", "share"} {
			spec.InRun.Links = withEntry(spec.InRun.Links, string(prefix.Join(sibling)), string(git.Dir().Dir().Join(sibling)))
		}
		script := fmt.Sprintf(gitWrapper, wrapperShell(), program.Quote(settings), moved)
		// Hooks and aliases have git's own directory first on their PATH, and that may hold another copy.
		for _, path := range []string{"lib/git-core/git", "libexec/git-core/git"} {
			if same := agent.Resolve(string(git.Dir().Dir().Join(path))); filepath.Base(same) == "git" {
				spec.Replace = withEntry(spec.Replace, same, script)
			}
		}
		spec.Replace = withEntry(spec.Replace, string(git), script)
	}
}

// wrapperShell prefers bash, because dash drops the variables whose names are not identifiers, such as exported
// functions. With -p, bash neither reads $BASH_ENV nor takes such functions for its own.
func wrapperShell() string {
	if disk.Exists("/bin/bash") {
		return "/bin/bash -p"
	}
	return "/bin/sh"
}

// installedGits lists the gits on the command's PATH, and on the one that a cleared environment implies. It leaves out
// those in the user's own directories, where the command may want to upgrade them, and scripts that lead to another.
func installedGits(h *head.Head, env []string) (gits []tree.Path) {
	for _, dir := range append(filepath.SplitList(getEnv(env, "PATH")), "/usr/local/bin", "/usr/bin", "/bin") {
		if !filepath.IsAbs(dir) {
			continue
		}
		git := tree.Path(agent.Resolve(filepath.Join(dir, "git")))
		isUsersOwn := git.In(h.Workspace.Root) || isInHome(h, git)
		isNew := git.Base() == "git" && !slices.Contains(gits, git)
		if isNew && !isUsersOwn && isCompiled(git) {
			gits = append(gits, git)
		}
	}
	return gits
}

func isInHome(h *head.Head, p tree.Path) bool {
	home := h.Meta().Home
	return home != "" && home != "/" && p.In(home)
}

// isCompiled reports whether a file is an ELF program.
func isCompiled(p tree.Path) bool {
	file, err := os.Open(string(p))
	if err != nil {
		return false
	}
	defer file.Close()
	magic, _ := io.ReadAll(io.LimitReader(file, 4)) // What cannot be read has no magic.
	return string(magic) == "\x7fELF"
}
