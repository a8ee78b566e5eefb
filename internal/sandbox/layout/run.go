package layout

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

const (
	// maxLinks is the kernel's limit on the symlinks in one path.
	maxLinks = 40
	// maxRunPrograms bounds the mounts for programs that lie in /run. NixOS keeps some twenty there.
	maxRunPrograms = 500
	// maxSettingsFile bounds the copy of a file of /etc that lies in /run. A hosts file can be a block list.
	maxSettingsFile = 16 << 20
)

// settingsFiles are the files of /etc that network managers and containers keep in /run.
const settingsFiles = "resolv.conf hosts hostname nsswitch.conf localtime machine-id"

// planRun replaces /run, where the host's daemons listen, by an empty directory with the usual places in it.
func (p *planner) planRun() {
	p.add(wire.Mount{Kind: wire.Tmpfs, Path: "/run", Mode: 0o755})
	p.add(wire.Mount{Kind: wire.Dir, Path: "/run/lock", Mode: 0o1777})
	entries, err := os.ReadDir("/run")
	if err != nil {
		entries = nil
	}
	for _, entry := range entries {
		path := "/run/" + entry.Name()
		if entry.Type() == fs.ModeSymlink { // NixOS and Guix reach the whole system through such links.
			if target, err := os.Readlink(path); err == nil {
				p.add(wire.Mount{Kind: wire.Symlink, Path: path, Source: target})
			}
		} else if entry.Name() == "media" {
			p.add(wire.Mount{Kind: wire.ReadOnly, Path: path, Source: path})
		}
	}
	p.Mounts = append(p.Mounts, runtimeDir(p.Env)...)
	p.planRunAdditions()
	if exe, err := os.Executable(); err == nil && (wire.Within(exe, "/run") || wire.Within(exe, "/dev")) {
		if !slices.ContainsFunc(p.Captures, func(c Capture) bool { return c.Path != "/" && wire.Within(exe, c.Path) }) {
			p.add(wire.Mount{Kind: wire.ReadOnly, Path: exe, Source: exe})
		}
	}
}

// RunAdditions are what a command finds in /run besides the usual places. The keys are paths there.
type RunAdditions struct {
	// Files have their contents as values.
	Files map[string]string
	// Programs and Dirs have real paths as values. Of such a directory, the files are writable, and the
	// subdirectories seem empty.
	Programs, Dirs map[string]string
	// Links have their targets as values.
	Links map[string]string
}

func (p *planner) planRunAdditions() {
	for path, data := range p.InRun.Files {
		p.add(wire.Mount{Kind: wire.File, Path: path, Data: data, Mode: 0o644})
	}
	for path, source := range p.InRun.Programs {
		p.add(wire.Mount{Kind: wire.ReadOnly, Path: path, Source: source})
	}
	for path, target := range p.InRun.Links {
		p.add(wire.Mount{Kind: wire.Symlink, Path: path, Source: target})
	}
	for path, source := range p.InRun.Dirs {
		p.add(wire.Mount{Kind: wire.Bind, Path: path, Source: source})
		entries, _ := os.ReadDir(source) // What cannot be listed cannot be mounted either, which is reported.
		for _, entry := range entries {
			if entry.IsDir() {
				p.add(wire.Mount{Kind: wire.Tmpfs, Path: filepath.Join(path, entry.Name()), Mode: 0o755})
			}
		}
	}
}

// runtimeDir plans $XDG_RUNTIME_DIR, if it is in /run.
func runtimeDir(env []string) []wire.Mount {
	dir := filepath.Clean(variable(env, "XDG_RUNTIME_DIR"))
	if !wire.Within(dir, "/run/user") {
		return nil
	}
	return []wire.Mount{{Kind: wire.Dir, Path: dir, Mode: 0o700}}
}

// restoreInRun puts into the empty /run what the command's PATH and the files of /etc lead to. The
// other mounts must be planned and in order, because what is captured or passed is left as it is.
func (p *planner) restoreInRun() {
	for name := range strings.FieldsSeq(settingsFiles) {
		if path, info := p.restoreRoute("/etc/" + name); info != nil {
			p.restoreSettings(path, info)
		}
	}
	for _, entry := range searchPath(p.Env) {
		if dir, info := p.restoreRoute(entry); info != nil && info.IsDir() {
			p.restorePrograms(dir)
		}
	}
}

// restoreRoute plans the links and directories of /run that lead to path. If path resolves to an entry
// in the emptied part of /run, restoreRoute returns that entry's real path and its information.
func (p *planner) restoreRoute(path string) (end string, info fs.FileInfo) {
	steps, end := routeThroughRun(path)
	for _, step := range steps {
		if p.emptied(step.Path) {
			p.add(step)
		}
	}
	if !p.emptied(end) {
		return "", nil
	}
	info, err := os.Lstat(end)
	if err != nil {
		return "", nil
	}
	return end, info
}

// emptied reports whether path is in the new /run, and no mount so far provides it.
func (p *planner) emptied(path string) bool {
	if !wire.Within(path, "/run") {
		return false
	}
	m := p.enclosing(path, len(p.Mounts))
	return m != nil && m.Kind == wire.Tmpfs
}

func (p *planner) restoreSettings(path string, info fs.FileInfo) {
	if !info.Mode().IsRegular() {
		return
	}
	if info.Size() > maxSettingsFile {
		p.add(wire.Mount{Kind: wire.ReadOnly, Path: path, Source: path})
	} else if data, err := os.ReadFile(path); err == nil {
		p.add(wire.Mount{Kind: wire.File, Path: path, Data: string(data), Mode: 0o644})
	}
}

// restorePrograms shows each program of a directory read-only. Mounting the directory itself would
// also expose its sockets and FIFOs, present and future, because they work on a read-only mount.
func (p *planner) restorePrograms(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return
	}
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		path, info := p.restoreRoute(filepath.Join(dir, entry.Name()))
		if info == nil || !isProgram(info) {
			continue
		}
		if p.runPrograms++; p.runPrograms > maxRunPrograms {
			p.addGap(dir, "only the first %d programs in /run are shown", maxRunPrograms)
			return
		}
		p.add(wire.Mount{Kind: wire.ReadOnly, Path: path, Source: path})
	}
}

func isProgram(info fs.FileInfo) bool { return info.Mode().IsRegular() && info.Mode()&0o111 != 0 }

// PathLinks returns the links and directories of /run that the PATH in env leads through, parents
// first. They need no mount, so a running sandbox can make them for a command that joins it.
func PathLinks(env []string) []wire.Mount {
	steps := runtimeDir(env)
	for _, entry := range searchPath(env) {
		route, _ := routeThroughRun(entry)
		steps = append(steps, route...)
	}
	return steps
}

// routeThroughRun follows an absolute path as the kernel does. It returns the links and directories
// below /run that are on the way, and the real path where the way ends, or "" if it is a loop.
func routeThroughRun(path string) (steps []wire.Mount, end string) {
	end, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		name := rest[0]
		if rest = rest[1:]; name == "" {
			continue
		}
		next := filepath.Join(end, name)
		inRun := strings.HasPrefix(next, "/run/")
		target, err := os.Readlink(next)
		if err != nil {
			if end = next; inRun && isDir(next) {
				steps = append(steps, wire.Mount{Kind: wire.Dir, Path: next, Mode: 0o755})
			}
			continue
		}
		if links++; links > maxLinks {
			return nil, ""
		}
		if inRun {
			steps = append(steps, wire.Mount{Kind: wire.Symlink, Path: next, Source: target})
		}
		if rest = append(strings.Split(target, "/"), rest...); filepath.IsAbs(target) {
			end = "/"
		}
	}
	return steps, end
}

// searchPath returns the absolute entries of the PATH in env.
func searchPath(env []string) []string {
	return slices.DeleteFunc(filepath.SplitList(variable(env, "PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

func variable(env []string, name string) string {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}
