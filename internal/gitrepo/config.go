package gitrepo

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// formatOf reads extensions.objectFormat from a repository's config. Git does not follow includes for this
// setting.
func formatOf(config []byte) objectFormat {
	for line := range strings.Lines(strings.ToLower(string(config))) {
		key, value, _ := strings.Cut(line, "=")
		if strings.TrimSpace(key) == "objectformat" && strings.Contains(value, string(formatSHA256)) {
			return formatSHA256
		}
	}
	return formatSHA1
}

// workTreeSetting returns the directory that a line of a repository's config gives as core.worktree.
func workTreeSetting(line string) (dir string, ok bool) {
	key, value, _ := strings.Cut(line, "=")
	return strings.Trim(strings.TrimSpace(value), `"`), strings.EqualFold(strings.TrimSpace(key), "worktree")
}

// userConfig is the user's real configuration. Section and variable names are in lower case.
type userConfig map[string]string

func readUserConfig(ctx context.Context, gitDir tree.Path) (userConfig, error) {
	out, err := queryRealRepo(ctx, gitDir, "config", "--list", "-z")
	config := userConfig{}
	for _, record := range splitAtNUL(out) {
		key, value, ok := strings.Cut(record, "\n")
		if !ok {
			value = "true"
		}
		config[key] = value
	}
	return config, err
}

// isOff reports whether a boolean is set to false, in any of git's spellings.
func (c userConfig) isOff(key string) bool {
	value, isSet := c[key]
	return isSet && slices.Contains([]string{"false", "no", "off", "0", ""}, strings.ToLower(value))
}

// file reads the file that the setting key names. Without that setting it reads the file called name in
// git's directory under XDG_CONFIG_HOME. As in git, a file that cannot be read counts as empty.
func (c userConfig) file(key, name string) []byte {
	path := c[key]
	if path == "" {
		path = "~/.config/git/" + name
		if xdg := os.Getenv("XDG_CONFIG_HOME"); xdg != "" {
			path = filepath.Join(xdg, "git", name)
		}
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(os.Getenv("HOME"), rest)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	return data
}

// copyUserAttributes gives the temporary repository the user's own attributes, global and local. That
// repository defines no filter, so no attribute can make git run a program.
func (t *tempRepo) copyUserAttributes(config userConfig, common tree.Path) error {
	if err := t.write(".config/git/attributes", config.file("core.attributesfile", "attributes")); err != nil {
		return err
	}
	local, err := os.ReadFile(string(common.Join("info/attributes")))
	if tree.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	return t.write("git/info/attributes", local)
}

// attributes returns the value of one of the named attributes for each of paths that has any of them set.
func (t *tempRepo) attributes(worktree tree.Path, paths []string, names ...string) (map[string]string, error) {
	cmd := t.command(append([]string{"check-attr", "-z", "--stdin"}, names...)...)
	cmd.Dir = string(worktree)
	cmd.Env = append(cmd.Env, "GIT_WORK_TREE="+cmd.Dir, "GIT_FLUSH=0")
	out, err := runCommand(cmd, strings.NewReader(strings.Join(paths, "\x00")))
	values := map[string]string{}
	for fields := splitAtNUL(out); len(fields) >= 3; fields = fields[3:] {
		if value := fields[2]; value != "unspecified" && value != "unset" {
			values[fields[0]] = value
		}
	}
	return values, err
}

// realFormat returns the hash function of a real repository.
func realFormat(common tree.Path) objectFormat {
	n, _ := tree.Live().Stat(common.Join("config"))
	config, _ := n.Bytes() // A repository without a configuration uses SHA-1.
	return formatOf(config)
}
