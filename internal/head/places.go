package head

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/risk"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// cacheDirs are the directories under home whose contents any tool can make again.
const cacheDirs = `.cache .npm .yarn/berry/cache .local/share/pnpm/store .pnpm-store .bun/install/cache .node-gyp
go/pkg/mod go/pkg/sumdb .config/go/telemetry .cargo/registry .cargo/git .cargo/.package-cache .cargo/.package-cache-mutate
.cargo/.global-cache .gradle/caches .gradle/daemon .m2/repository .ivy2/cache .nuget/packages .ccache .composer/cache
.gem/specs .pub-cache .thumbnails`

// Places sorts a session's paths by what becomes of changes to them.
type Places struct {
	workspace, home tree.Path
	// Paths in caches are scratch. Paths in Temporary are scratch too, unless they are in the workspace or home.
	caches, Temporary []tree.Path
	// histories returns the history files of shells and other tools that environment variables name.
	histories func() map[tree.Path]change.HistoryFormat
	// excluded paths are never changes.
	excluded []tree.Path
	// agents has the agents' own directories.
	agents agent.State
	// Policy has the places that the session's policy captures, passes through or ignores.
	Policy PathPolicy
}

// NewPlaces returns the places of a session with the given metadata.
func NewPlaces(w *state.Workspace, meta *Metadata) *Places {
	p := &Places{workspace: w.Root, home: meta.Home, Temporary: temporaryDirs(), excluded: w.StateDir.Private()}
	if p.home != "" {
		for dir := range strings.FieldsSeq(cacheDirs) {
			p.caches = append(p.caches, p.home.Join(dir))
		}
	}
	for _, dir := range append([]string{os.Getenv("XDG_CACHE_HOME")}, w.Settings.Scratch...) {
		if filepath.IsAbs(dir) {
			p.caches = append(p.caches, tree.Path(filepath.Clean(dir)))
		}
	}
	p.caches = append(p.caches, meta.Policy.StoreLayouts...)
	p.caches = append(p.caches, "/var/cache", "/tmp/node-compile-cache")
	p.caches = slices.DeleteFunc(p.caches, func(dir tree.Path) bool { return p.workspace.In(dir) || p.home.In(dir) })
	if meta.HasEditor {
		isChange := func(path tree.Path) bool { return p.workspace.In(path) || slices.Contains(meta.NotEditors, path) }
		p.excluded = append(p.excluded, slices.DeleteFunc(editorPaths(p.home), isChange)...)
	}
	p.histories = sync.OnceValue(namedHistories)
	p.Policy, p.agents = newPathPolicy(meta), meta.Policy.State
	return p
}

func temporaryDirs() []tree.Path {
	var dirs []tree.Path
	for _, dir := range []string{"/tmp", "/var/tmp", os.Getenv("TMPDIR")} {
		if !filepath.IsAbs(dir) {
			continue
		}
		if real, err := disk.RealDir(dir); err == nil && real != "/" && !disk.InAny(real, dirs) {
			dirs = append(dirs, real)
		}
	}
	return dirs
}

// ScratchRootOf returns the cache or temporary directory that holds a path, or "".
func (p *Places) ScratchRootOf(path tree.Path) (dir tree.Path, cache bool) {
	for _, dir := range p.caches {
		if path.In(dir) {
			return dir, true
		}
	}
	inHome := p.home != "" && p.home != "/" && path.In(p.home)
	if path.In(p.workspace) || inHome || disk.InAny(path, p.Policy.Captured) {
		return "", false
	}
	for _, dir := range p.Temporary {
		if path.In(dir) {
			return dir, false
		}
	}
	return "", false
}

// Scratch reports whether a path is in a cache or a temporary directory, where the real file wins a clash.
func (p *Places) Scratch(path tree.Path) bool {
	dir, _ := p.ScratchRootOf(path)
	return dir != ""
}

// AgentNoiseRootOf returns the agent's own directory that holds a path, or "". It leaves out the settings and
// instructions there, which are flagged.
func (p *Places) AgentNoiseRootOf(path tree.Path) tree.Path {
	dir := p.agents.OwnDirOf(path)
	if dir == "" || risk.InAgentDir(path.Rel(dir)) != "" {
		return ""
	}
	return dir
}

// Excludes reports whether a path is never a change.
func (p *Places) Excludes(path tree.Path) bool {
	return disk.InAny(path, p.excluded) || p.Policy.excludes(path)
}

// PathPolicy is what the policy says about which paths are changes.
type PathPolicy struct {
	// Captured places were asked for by name, and so are not scratch for being in /tmp.
	Captured []tree.Path
	Passed   []tree.Path
	Ignores  func(tree.Path) bool
}

func newPathPolicy(meta *Metadata) PathPolicy {
	p := PathPolicy{Ignores: meta.Policy.Ignorer()}
	for _, path := range meta.Policy.Capture {
		p.Captured = append(p.Captured, tree.Path(path))
	}
	for _, path := range meta.Policy.Pass {
		p.Passed = append(p.Passed, tree.Path(path))
	}
	return p
}

// excludes reports the paths that are never changes.
func (p PathPolicy) excludes(path tree.Path) bool {
	return disk.InAny(path, p.Passed) || p.Ignores(path)
}
