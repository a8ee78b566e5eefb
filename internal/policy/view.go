package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/proxy"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func resolveAll(paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = agent.Resolve(path)
	}
	return resolved
}

func within(path tree.Path, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return dir != "" && path.In(tree.Path(dir)) })
}

// hides reports whether path lies in one of hidden, with no deeper reveal rule that exempts it. The
// preset's reveal rules do not count, because they are weaker than any rule that hides.
func (p Policy) hides(path tree.Path, hidden []string) bool {
	return slices.ContainsFunc(hidden, func(dir string) bool {
		return path.In(tree.Path(dir)) && !slices.ContainsFunc(p.Rules, func(r Rule) bool {
			if r.Key != KeyReveal || r.fromPreset() {
				return false
			}
			shown := tree.Path(agent.Resolve(r.Value))
			return path.In(shown) && shown.Below(tree.Path(dir))
		})
	})
}

// A View is what one run cannot read. The deepest entry above a path decides.
type View struct {
	Hide, Reveal []string
	// Settings are those of Hide that the command gets without their secrets.
	Settings []agent.SettingsFile
}

// View works out the hidden paths from the files as they are now.
func (p Policy) View(home, workspace string) (v View, err error) {
	var named []string
	for _, path := range p.Hide {
		found, err := expand(path)
		if err != nil {
			return v, err
		}
		named = append(named, resolveAll(found)...)
	}
	if slices.Contains(named, workspace) {
		return v, hint.New("the workspace itself is hidden", "hide what is in it instead")
	}
	for _, r := range p.Rules {
		if r.Key != KeyReveal {
			continue
		}
		real := agent.Resolve(r.Value)
		hiddenByName := slices.Contains(named, real)
		presetOverruled := r.fromPreset() && within(tree.Path(real), named)
		if !hiddenByName && !presetOverruled {
			v.Reveal = append(v.Reveal, real)
			v.Reveal = append(v.Reveal, links(r.Value)...)
		}
	}
	v.Hide = slices.Concat(named, p.Secrets(home, workspace))
	if p.HideSecrets {
		v.Settings = slices.DeleteFunc(agent.SettingsFiles(agent.Places{Home: home, Workspace: workspace}), func(f agent.SettingsFile) bool {
			return !slices.Contains(v.Hide, f.Path) || slices.Contains(named, f.Path)
		})
	}
	if p.HideHome && home != "" && home != workspace {
		v.Hide = append(v.Hide, home)
		for _, path := range slices.Concat(p.Pass, p.Capture) {
			if real := tree.Path(agent.Resolve(path)); real.Below(tree.Path(home)) && !within(real, named) {
				v.Reveal = append(append(v.Reveal, string(real)), links(path)...)
			}
		}
	}
	// If the user's configuration lies in a passed directory, hide it. Otherwise the session could write
	// the rules of the next session.
	if len(p.Pass) > 0 {
		if file := agent.Resolve(UserFile(home)); within(tree.Path(file), resolveAll(p.Pass)) {
			v.Hide = append(v.Hide, file, agent.Resolve(filepath.Dir(UserFile(home))))
		}
	}
	if within(tree.Path(workspace), v.Hide) {
		v.Reveal = append(v.Reveal, workspace)
	}
	return v, nil
}

// Secrets returns the credentials that p hides without naming them.
func (p Policy) Secrets(home, workspace string) []string {
	if !p.HideSecrets {
		return nil
	}
	at := agent.Places{Home: home, Workspace: workspace}
	found := agent.Secrets(at)
	for _, f := range agent.SettingsFiles(at) {
		if !slices.Contains(found, f.Path) && f.HoldsSecrets() {
			found = append(found, f.Path)
		}
	}
	for _, login := range p.Logins {
		if _, err := os.Stat(login); err == nil {
			found = append(found, agent.Resolve(login))
		}
	}
	exempt := append(resolveAll(slices.Concat(p.Reveal, p.Pass)), workspace, home)
	return slices.DeleteFunc(found, func(path string) bool {
		return slices.Contains(exempt, path) || tree.Path(home).In(tree.Path(path))
	})
}

// links returns the symlinks that lead from path to its target.
func links(path string) (found []string) {
	const maxLinks = 40 // the kernel's limit
	at, rest := "/", strings.Split(path, "/")
	for len(rest) > 0 && len(found) < maxLinks {
		next := filepath.Join(at, rest[0])
		target, err := os.Readlink(next)
		if rest = rest[1:]; err != nil {
			at = next
			continue
		}
		if found, rest = append(found, next), append(strings.Split(target, "/"), rest...); filepath.IsAbs(target) {
			at = "/"
		}
	}
	return found
}

// expand returns a path and, if it has wildcards and is not the name of a file, what they match.
func expand(path string) ([]string, error) {
	if !strings.ContainsAny(path, "*?[") {
		return []string{path}, nil
	} else if _, err := os.Lstat(path); err == nil {
		return []string{path}, nil
	}
	// The directories above may have such characters in their real names.
	base := filepath.Dir(path)
	for _, err := os.Lstat(base); err != nil && base != "/"; _, err = os.Lstat(base) {
		base = filepath.Dir(base)
	}
	found, err := doublestar.Glob(os.DirFS(base), tree.Path(path).Rel(tree.Path(base)), doublestar.WithNoFollow())
	if err != nil {
		return nil, fmt.Errorf("hide %s: %w", path, err)
	}
	for i, rel := range found {
		found[i] = filepath.Join(base, rel)
	}
	return append(found, path), nil
}

// Ignorer returns a test for the paths that are never changes. It reads no file.
func (p Policy) Ignorer() func(tree.Path) bool {
	// The sandbox covers a symlink's target whenever the target exists. If it does not, the session may
	// make it. So both the target and the symlink's own path count as hidden.
	hidden, shown := resolveAll(p.Hide), resolveAll(p.Reveal)
	for _, path := range p.Hide {
		hidden = append(hidden, agent.ResolveDir(path))
	}
	return func(path tree.Path) bool {
		isHidden := within(path, hidden) && !within(path, shown)
		return isHidden || p.State.Owns(path)
	}
}

// Environ returns the environment of a command that was given env.
func (p Policy) Environ(env []string, home string) []string {
	env = slices.DeleteFunc(p.withoutRegistryPasswords(env), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return !p.keepsVariable(name, value)
	})
	for _, pair := range p.SetEnv {
		name, _, _ := strings.Cut(pair, "=")
		if !slices.ContainsFunc(env, func(have string) bool { return strings.HasPrefix(have, name+"=") }) {
			env = append(env, pair)
		}
	}
	signing := func(path string) bool {
		return within(tree.Path(path), []string{filepath.Join(home, ".gnupg"), filepath.Join(home, ".ssh")})
	}
	if p.HideSecrets && !slices.ContainsFunc(p.Reveal, signing) {
		env = agent.WithoutSigning(env)
	}
	if p.Net.Proxied() {
		env = proxy.Environ(env)
	}
	return env
}
