package layout

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// SudoHint is what a command is told when it tries to become root.
const SudoHint = "a session cannot gain privileges; to try this as root, use `wouldbe run --vm`, or run `sudo wouldbe COMMAND` outside it"

// planCovers plans the mounts that hide or replace paths. They go on top of the finished view.
func (p *planner) planCovers() {
	sockets := p.exposedSockets()
	if p.user.uid != 0 {
		p.replaceSudo()
		p.replaceSSHIncludes("/etc/ssh/ssh_config", 0)
	}
	for path, data := range p.Replace {
		p.add(wire.Mount{Kind: wire.Replace, Path: path, Data: data, Mode: 0o644})
	}
	var always []string
	if exe, err := os.Executable(); err == nil {
		always = []string{exe}
	}
	reveal := slices.Concat(always, p.Reveal, Resolve(p.Reveal))
	var hides []wire.Mount
	for _, path := range Resolve(p.Hide) {
		if data, ok := p.HideAs[path]; ok {
			hides = append(hides, wire.Mount{Kind: wire.Hide, Path: path, Data: data})
		} else if !slices.Contains(reveal, path) {
			hides = append(hides, hide(path, reveal))
		}
	}
	for _, path := range append(Resolve(p.Mask), sockets...) {
		hides = append(hides, hide(path, always))
	}
	slices.SortStableFunc(hides, func(a, b wire.Mount) int { return byDepth(a.Path, b.Path) })
	p.Mounts = append(p.Mounts, hides...)
}

func hide(path string, reveal []string) wire.Mount {
	m := wire.Mount{Kind: wire.Hide, Path: path}
	reveal = slices.Clone(reveal)
	slices.SortFunc(reveal, byDepth)
	for _, r := range reveal {
		if wire.Within(r, path) && !slices.ContainsFunc(m.Reveal, func(outer string) bool { return wire.Within(r, outer) }) {
			m.Reveal = append(m.Reveal, r)
		}
	}
	return m
}

// exposedSockets finds the host's sockets in the read-only part of the view. An overlay stops a
// connection to a socket, but a read-only mount does not.
func (p *planner) exposedSockets() []string {
	table, err := os.ReadFile("/proc/net/unix")
	if err != nil {
		p.addGap("/proc/net/unix", "it is unreadable, so sockets outside /run and the captured places stay reachable")
		return nil
	}
	exposed := func(path string) bool {
		m := p.enclosing(path, len(p.Mounts))
		return m == nil || m.Kind == wire.ReadOnly
	}
	var paths []string
	seen := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		_, path, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if path = "/" + path; !named || seen[path] {
			continue
		}
		seen[path] = true
		if !exposed(path) {
			continue
		}
		if path, err := filepath.EvalSymlinks(path); err == nil && exposed(path) {
			if info, err := os.Lstat(path); err == nil && info.Mode().Type() == os.ModeSocket {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// replaceSudo replaces sudo and doas by a script that prints SudoHint. The real programs would fail
// with a puzzling complaint about their own owner.
func (p *planner) replaceSudo() {
	script := "#!/bin/sh\necho 'wouldbe: " + SudoHint + "' >&2\nexit 1\n"
	for _, path := range []string{"/usr/bin/sudo", "/usr/bin/doas"} {
		if path, err := filepath.EvalSymlinks(path); err == nil {
			p.add(wire.Mount{Kind: wire.Replace, Path: path, Data: script, Mode: 0o755})
		}
	}
}

// replaceSSHIncludes replaces the files that an ssh configuration includes by copies that the user owns.
// Root's files seem to be nobody's in the sandbox, and ssh refuses those.
func (p *planner) replaceSSHIncludes(config string, depth int) {
	const maxDepth = 16 // ssh's own limit
	data, err := os.ReadFile(config)
	if err != nil || depth > maxDepth {
		return
	}
	if depth > 0 {
		if slices.ContainsFunc(p.Mounts, func(m wire.Mount) bool { return m.Path == config }) {
			return
		}
		p.add(wire.Mount{Kind: wire.Replace, Path: config, Data: string(data), Mode: 0o644})
	}
	for line := range strings.Lines(string(data)) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n=\"", r) })
		if len(words) < 2 || !strings.EqualFold(words[0], "include") {
			continue
		}
		for _, pattern := range words[1:] {
			if !filepath.IsAbs(pattern) {
				pattern = filepath.Join("/etc/ssh", pattern)
			}
			for _, path := range Resolve(glob(pattern)) {
				p.replaceSSHIncludes(path, depth+1)
			}
		}
	}
}
