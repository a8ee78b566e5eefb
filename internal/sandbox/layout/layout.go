// Package layout decides which mounts make up a command's view of the filesystem. It runs on the
// host, where files show their real owners, while the supervisor is still starting.
package layout

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
	"github.com/wouldbe-cli/wouldbe/overlay"
)

// A Capture makes Path copy-on-write, by Layers or else by mounting the directory Bind on it.
type Capture struct {
	// Path is real and absolute, and at or below Layers.Root.
	Path   string
	Layers *overlay.Layers
	Bind   string
}

// A Request is what the view must provide.
type Request struct {
	Captures                 []Capture
	Pass, Hide, Reveal, Mask []string
	// Replace gives files other content.
	Replace map[string]string
	InRun   RunAdditions
	// HideAs gives files in Hide a content.
	HideAs map[string]string
	// SearchAll looks for foreign entries in all of the workspace, however large.
	SearchAll bool
	// Dir is the command's working directory.
	Dir string
	// Env is the command's environment.
	Env []string
	// Terminal is the path of the command's terminal, if it has one.
	Terminal string
	// MountTable is the mountinfo file of the namespace that the plan is for.
	MountTable string
}

// A Gap is a captured place that will be read-only.
type Gap struct {
	Path, Why string
	// InWorkspace means that Path is in the capture where the command works.
	InWorkspace bool
}

// A Plan lists mounts in the order in which to attach them.
type Plan struct {
	Mounts []wire.Mount
	// Detached holds a descriptor for each Detached mount, in order.
	Detached []int
	Gaps     []Gap
	// Unsearched is the workspace, if it may have foreign entries beyond those that were looked at.
	Unsearched string

	// mirrors are the directories that the upper layers must have.
	mirrors []Capture
	// incidental are the mirrors that no capture names: they exist only because of where the host has mounts.
	incidental []Capture
	// made holds the description of each incidental mirror as Prepare made it.
	made   map[Capture]string
	layers []*overlay.Layers
}

// Close releases the plan's descriptors.
func (p *Plan) Close() { wire.CloseAll(p.Detached) }

type planner struct {
	Plan
	Request
	table mountTable
	user  user
	// claims holds each path that is planned apart from its parent: a capture, a passed or masked path, or
	// a system directory. The value is the layers that provide the path, or nil if no overlay does.
	claims map[string]*overlay.Layers
	// workspace is the deepest capture that holds Dir.
	workspace string
	detached  map[string]int
	overlays  int
	// runPrograms counts the programs in /run that are mounted one by one.
	runPrograms int
}

// New works out a plan, and changes nothing.
func New(r Request) (*Plan, error) {
	table, err := readMountTable(r.MountTable)
	if err != nil {
		return nil, err
	}
	p := &planner{Request: r, table: table, user: currentUser(), detached: map[string]int{}}
	p.Captures = slices.Clone(r.Captures)
	slices.SortStableFunc(p.Captures, func(a, b Capture) int { return byDepth(a.Path, b.Path) })
	p.recordClaims()
	p.planSystem()
	for _, c := range p.Captures {
		if err = p.planCapture(c); err != nil {
			break
		}
	}
	p.planPasses()
	slices.SortStableFunc(p.Mounts, func(a, b wire.Mount) int { return byDepth(a.Path, b.Path) })
	p.restoreInRun()
	p.annotate()
	if err != nil {
		p.Close()
		return nil, err
	}
	p.planCovers()
	return &p.Plan, nil
}

func byDepth(a, b string) int {
	depth := func(path string) int { return strings.Count(strings.TrimSuffix(path, "/"), "/") }
	return cmp.Compare(depth(a), depth(b))
}

func (p *planner) add(m wire.Mount) { p.Mounts = append(p.Mounts, m) }

func (p *planner) addGap(path, format string, args ...any) {
	near := p.workspace != "" && wire.Within(path, p.workspace)
	p.Gaps = append(p.Gaps, Gap{path, fmt.Sprintf(format, args...), near})
}

func (p *planner) recordClaims() {
	p.claims = map[string]*overlay.Layers{"/proc": nil, "/sys": nil, "/dev": nil, "/run": nil}
	for _, c := range p.Captures {
		p.claims[c.Path] = c.Layers
		if wire.Within(p.Dir, c.Path) {
			p.workspace = c.Path
		}
	}
	for _, path := range Resolve(slices.Concat(p.Pass, p.Mask)) {
		p.claims[path] = nil
	}
}

// servedBy reports whether the nearest claim at or above path is by layers.
func (p *planner) servedBy(path string, layers *overlay.Layers) bool {
	for {
		if claim, ok := p.claims[path]; ok {
			return claim == layers
		}
		if path == "/" {
			return false
		}
		path = filepath.Dir(path)
	}
}

func (p *planner) planPasses() {
	for _, path := range p.Pass {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			continue // There is nothing to pass, as with the socket of an ssh agent that has gone.
		}
		kind := wire.Bind
		if wire.Within(target, "/dev") && !wire.Within(target, "/dev/shm") {
			kind = wire.Device
		}
		p.add(wire.Mount{Kind: kind, Path: target, Source: target})
		if target != path && wire.Within(path, "/run") {
			p.add(wire.Mount{Kind: wire.Symlink, Path: path, Source: target})
		}
	}
}

// enclosing returns the mount that provides path once the first n are attached.
func (p *planner) enclosing(path string, n int) *wire.Mount {
	for i := n - 1; i >= 0; i-- {
		if m := &p.Mounts[i]; m.Kind != wire.Dir && m.Kind != wire.Symlink && wire.Within(path, m.Path) {
			return m
		}
	}
	return nil
}

// annotate fills in the fields that depend on the order of the mounts: Create, Required and Detached.
func (p *planner) annotate() {
	for i := range p.Mounts {
		m := &p.Mounts[i]
		if wire.Within(m.Path, "/run") || wire.Within(m.Path, "/dev") {
			parent := p.enclosing(m.Path, i)
			m.Create = parent != nil && parent.Kind == wire.Tmpfs
		}
		if m.Detached {
			p.Detached = append(p.Detached, p.detached[m.Path])
		}
	}
	for _, path := range []string{p.Dir, p.workspace, "/"} {
		if m := p.enclosing(path, len(p.Mounts)); m != nil {
			m.Required = true
		}
	}
}

// Resolve follows the symlinks in each path. A path that leads nowhere is only cleaned.
func Resolve(paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		var err error
		if resolved[i], err = filepath.EvalSymlinks(path); err != nil {
			resolved[i] = filepath.Clean(path)
		}
	}
	return resolved
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
