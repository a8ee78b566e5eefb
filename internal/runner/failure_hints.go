package runner

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A command's errors go straight to the user, and trapping its system calls would slow every run. So the hints after a
// failure come from what the command line and its scripts mention, and are worded as guesses.
const (
	maxScriptSize = 64 << 10
	maxMentions   = 5000
	maxHints      = 2
)

// usualSockets returns where a well-known program looks for its server.
func usualSockets(program string) []string {
	runtimeDir := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), "/run/user/"+strconv.Itoa(os.Geteuid()))
	switch program {
	case "docker", "docker-compose":
		return []string{strings.TrimPrefix(cmp.Or(os.Getenv("DOCKER_HOST"), "/run/docker.sock"), "unix://"), runtimeDir + "/docker.sock"}
	case "podman":
		return []string{runtimeDir + "/podman/podman.sock"}
	case "psql", "pg_dump", "pg_restore", "createdb", "dropdb":
		return []string{cmp.Or(os.Getenv("PGHOST"), "/run/postgresql") + "/.s.PGSQL." + cmp.Or(os.Getenv("PGPORT"), "5432")}
	case "mysql", "mysqldump", "mariadb":
		return []string{"/run/mysqld/mysqld.sock"}
	case "systemctl", "busctl", "dbus-send":
		return []string{"/run/dbus/system_bus_socket"}
	case "gpg":
		return []string{runtimeDir + "/gnupg/S.gpg-agent"}
	case "nix", "nix-build", "nix-shell":
		return []string{"/nix/var/nix/daemon-socket/socket"}
	}
	return nil
}

// failureHints names the flags that a failed command may have lacked. dir is the real directory in which it started.
func failureHints(spec *sandbox.Spec, workspace tree.Path, dir string) (hints []string) {
	limits := limitsOf(spec)
	limits.captured = append(limits.captured, workspace)
	for _, path := range mentionedPaths(spec.Argv, dir) {
		if hint := limits.hintFor(path); hint != "" && !slices.Contains(hints, hint) {
			if hints = append(hints, hint); len(hints) == maxHints {
				break
			}
		}
	}
	return hints
}

// mentionedPaths returns what may be paths among the words of a command line and of the scripts that it names.
func mentionedPaths(argv []string, dir string) (paths []string) {
	sources := slices.Clone(argv)
	for _, arg := range argv {
		sources = append(sources, readScript(from(dir, arg)))
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`;:,=<>|&()", r) }
	words := slices.Concat(argv, strings.FieldsFunc(strings.Join(sources, " "), isSeparator))
	for _, word := range words[:min(len(words), maxMentions)] {
		paths = append(paths, usualSockets(filepath.Base(word))...)
		if rest, inHome := strings.CutPrefix(word, "~/"); inHome {
			word = "$HOME/" + rest
		}
		paths = append(paths, from(dir, os.ExpandEnv(word)))
	}
	// An installer that is given no place writes beside itself.
	if program, err := exec.LookPath(argv[0]); err == nil && slices.Contains(argv, "install") {
		paths = append(paths, filepath.Dir(filepath.Dir(program)))
	}
	return paths
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// readScript returns the text of a small regular file, and "" for anything else.
func readScript(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxScriptSize {
		return ""
	}
	data, _ := os.ReadFile(path) // A file that cannot be read mentions nothing.
	if !diff.IsText(data) {
		return ""
	}
	return string(data)
}

// viewLimits is what a run could not reach or write.
type viewLimits struct {
	captured, passed []tree.Path
	// canCapture means that the run has overlays, and coversSockets that it has a mount namespace.
	canCapture, coversSockets bool
}

func limitsOf(spec *sandbox.Spec) viewLimits {
	l := viewLimits{coversSockets: spec.Confine == nil}
	for _, c := range spec.Captures {
		l.captured, l.canCapture = append(l.captured, tree.Path(c.Path)), l.canCapture || c.Layers != nil
	}
	for _, path := range spec.Pass {
		l.passed = append(l.passed, tree.Path(agent.Resolve(path)))
	}
	return l
}

// hintFor returns a hint if the user could use path outside the session and the command could not, and otherwise "".
func (l viewLimits) hintFor(path string) string {
	place := tree.Path(agent.Resolve(path))
	for place != "/" && !disk.Exists(place) {
		place = place.Dir()
	}
	entry, err := tree.Live().Stat(place)
	if err != nil || disk.InAny(place, l.passed) || unix.Access(string(place), unix.W_OK) != nil {
		return ""
	}
	isCaptured := disk.InAny(place, l.captured)
	if entry.Kind == tree.Socket {
		isCovered := isCaptured || disk.InAny(place, []tree.Path{"/run", "/tmp"})
		if !l.coversSockets || !isCovered {
			return ""
		}
		return fmt.Sprintf("if it needed the socket %s, add --pass %[1]s; what a server does for it is then real", text.Quote(string(place)))
	}
	if isCaptured || disk.InAny(place, []tree.Path{"/dev", "/proc", "/sys", "/run"}) {
		return ""
	}
	if !entry.IsDir() {
		place = place.Dir()
	}
	if l.canCapture {
		return fmt.Sprintf("%s is read-only in the session; if it needed to write there, add --capture %[1]s", text.Quote(string(place)))
	}
	return fmt.Sprintf("%s is read-only in the session; if it needed to write there, --pass %[1]s lets it change the real files", text.Quote(string(place)))
}
