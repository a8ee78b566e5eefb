// Package agent knows what coding agents need from a session, and what they should not have: the
// presets, the table of secrets, and the files that a session shares with the real home.
package agent

import (
	"embed"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

//go:embed presets/*.toml
var presets embed.FS

// Names lists the built-in presets.
func Names() []string {
	return []string{"aider", "claude", "codex", "copilot", "gemini", "opencode", "qwen"}
}

// Text returns a built-in preset as it would stand in a configuration file, or nil.
func Text(name string) []byte {
	data, _ := presets.ReadFile("presets/" + name + ".toml") // The only possible error is that there is no such preset.
	return data
}

// A Preset describes an agent. Its strings are as written, for Places.Expand.
type Preset struct {
	// The preset is selected by a command with its name or one of Commands, and by npx or uvx running one of Packages.
	Commands, Packages []string

	Allow, RevealEnv, SetEnv []string
	// Dir is the agent's own directory, which other paths call $dir.
	Dir                []string
	Pass, Hide, Reveal []string
	// MoreDirs are the agent's other directories. They are made beforehand if missing, since a hidden home is read-only.
	MoreDirs []string
	// StandIn is the variable that moves Dir, with any suffix that the agent adds to its value.
	StandIn []string

	// Database is a variable and, after "=", the SQLite file that it moves.
	Database []string

	Logins, Histories, Transcripts, Private []string
	Bookkeeping, BookkeepingKeys            []string
	Keyed, SharedKeys, ReviewedKeys         []string

	// Args go before the agent's own arguments. Hooks names the dialect of its hooks.
	Args, Hooks []string

	Resuming
}

// A Field is a key of a preset.
type Field struct {
	Key    string
	Values *[]string
	Single bool
}

// Fields lists p's keys.
func (p *Preset) Fields() []Field {
	return append([]Field{
		{"commands", &p.Commands, false}, {"packages", &p.Packages, false}, {"allow", &p.Allow, false},
		{"reveal-env", &p.RevealEnv, false}, {"set-env", &p.SetEnv, false}, {"dir", &p.Dir, true},
		{"more-dirs", &p.MoreDirs, false}, {"stand-in", &p.StandIn, true},
		{"logins", &p.Logins, false}, {"histories", &p.Histories, false}, {"pass", &p.Pass, false},
		{"hide", &p.Hide, false}, {"reveal", &p.Reveal, false}, {"private", &p.Private, false},
		{"transcripts", &p.Transcripts, false}, {"database", &p.Database, true}, {"args", &p.Args, false}, {"hooks", &p.Hooks, true},
		{"bookkeeping", &p.Bookkeeping, true}, {"bookkeeping-keys", &p.BookkeepingKeys, false},
		{"keyed", &p.Keyed, true}, {"reviewed-keys", &p.ReviewedKeys, false}, {"shared-keys", &p.SharedKeys, false},
	}, p.fields()...)
}

// Launched returns the package that a command such as npx runs, without its version, or "".
func Launched(argv []string) string {
	if len(argv) == 0 || !slices.Contains([]string{"npx", "bunx", "pnpx", "pnpm", "yarn", "uvx", "pipx"}, filepath.Base(argv[0])) {
		return ""
	}
	args := argv[1:]
	if verb, needs := map[string]string{"pnpm": "dlx", "yarn": "dlx", "pipx": "run"}[filepath.Base(argv[0])]; needs {
		if len(args) == 0 || args[0] != verb {
			return ""
		}
		args = args[1:]
	}
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			continue
		}
		if at := strings.LastIndexByte(arg, '@'); at > 0 {
			return arg[:at]
		}
		return arg
	}
	return ""
}

// Places is what the paths of presets and secrets are relative to. All are real and absolute.
type Places struct {
	Home, Workspace string
	// Dir is the value of $dir.
	Dir string
}

// Expand replaces $NAME, ${NAME} and ${NAME:-DEFAULT}. If a variable has no value, it returns "".
func (at Places) Expand(s string) string {
	complete := true
	s = os.Expand(s, func(expr string) string {
		name, fallback, _ := strings.Cut(expr, ":-")
		value := os.Getenv(name)
		switch name {
		case "dir":
			value = at.Dir
		case "UID":
			value = strconv.Itoa(os.Geteuid())
		}
		if value == "" {
			value = fallback
		}
		complete = complete && value != ""
		return value
	})
	if !complete {
		return ""
	}
	return s
}

// Paths expands each path and makes it absolute, leaving out those that have no value.
func (at Places) Paths(written ...string) []string {
	var paths []string
	for _, s := range written {
		switch s = at.Expand(s); {
		case s == "":
		case s == "~" || strings.HasPrefix(s, "~/"):
			if at.Home != "" {
				paths = append(paths, filepath.Join(at.Home, s[1:]))
			}
		case filepath.IsAbs(s):
			paths = append(paths, filepath.Clean(s))
		default:
			paths = append(paths, filepath.Join(at.Workspace, s))
		}
	}
	return paths
}

// Resolve follows the symlinks in as much of an absolute path as exists.
func Resolve(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	} else if path == filepath.Dir(path) {
		return path
	}
	return ResolveDir(path)
}

// ResolveDir is Resolve, except that a symlink at the path itself is kept.
func ResolveDir(path string) string {
	return filepath.Join(Resolve(filepath.Dir(path)), filepath.Base(path))
}

// Match reports whether name fits a pattern in which * stands for any text.
func Match(pattern, name string) bool {
	first, pattern, wild := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, first)
	if !ok || !wild {
		return ok && name == ""
	}
	for {
		part, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(name, part)
		}
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
		pattern = rest
	}
}
