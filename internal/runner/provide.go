package runner

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// ownRunDir holds what wouldbe adds to a sandbox's /run.
const ownRunDir tree.Path = "/run/wouldbe"

// providedDir returns where a command finds the files that wouldbe gives it. They are never a change.
func providedDir(h *head.Head, spec *sandbox.Spec) tree.Path {
	if spec.Confine != nil {
		return h.Dir.PrivateDir().Join("wouldbe")
	}
	return ownRunDir
}

// provide gives a command that starts a run a file, and returns its path. The name may have directories in it.
func provide(h *head.Head, spec *sandbox.Spec, name, content string) (string, error) {
	path := string(providedDir(h, spec).Join(name))
	if spec.Confine == nil {
		spec.InRun.Files = withEntry(spec.InRun.Files, path, content)
		return path, nil
	}
	return path, inPrivateDir(h, name, func(dir *os.Root, rel string) error { return dir.WriteFile(rel, []byte(content), 0o600) })
}

// provideSelf is provide for this program.
func provideSelf(h *head.Head, spec *sandbox.Spec, name string) (string, error) {
	path := string(providedDir(h, spec).Join(name))
	program, err := os.Executable()
	if err != nil || spec.Confine == nil {
		spec.InRun.Programs = withEntry(spec.InRun.Programs, path, program)
		return path, err
	}
	return path, inPrivateDir(h, name, func(dir *os.Root, rel string) error { return dir.Symlink(program, rel) })
}

// inPrivateDir makes a provided file afresh. An earlier command could write there, and may have left symlinks.
func inPrivateDir(h *head.Head, name string, create func(dir *os.Root, rel string) error) error {
	dir, err := os.OpenRoot(string(h.Dir.PrivateDir()))
	if err != nil {
		return err
	}
	defer dir.Close()
	rel := filepath.Join("wouldbe", name)
	if err := errors.Join(dir.RemoveAll(rel), dir.MkdirAll(filepath.Dir(rel), 0o700)); err != nil {
		return err
	}
	return create(dir, rel)
}

func withEntry(m map[string]string, key, value string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}

func getEnv(env []string, name string) string {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func setEnv(env []string, name, value string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(env, name+"="+value)
}
