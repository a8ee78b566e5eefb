package session

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// cacheDirs are the directories under home whose contents any tool can make again.
const cacheDirs = `.cache .npm .yarn/berry/cache .local/share/pnpm/store .pnpm-store .bun/install/cache .node-gyp
go/pkg/mod go/pkg/sumdb .config/go/telemetry .cargo/registry .cargo/git .cargo/.package-cache .cargo/.package-cache-mutate
.cargo/.global-cache .gradle/caches .gradle/daemon .m2/repository .ivy2/cache .nuget/packages .ccache .composer/cache
.gem/specs .pub-cache .thumbnails`

// places sorts a session's paths by what becomes of changes to them.
type places struct {
	workspace, home tree.Path
	// caches and temporary are scratch, the latter only outside the workspace and home.
	caches, temporary []tree.Path
	// histories returns those that the environment names.
	histories func() map[tree.Path]change.HistoryFormat
	// excluded paths are never changes.
	excluded []tree.Path
	// policy is the session's further say.
	policy pathPolicy
}

func (s *Session) newPlaces() *places {
	p := &places{workspace: s.w.root, home: s.meta.Home, temporary: temporaryDirs(), excluded: s.w.state.private()}
	if p.home != "" {
		for dir := range strings.FieldsSeq(cacheDirs) {
			p.caches = append(p.caches, p.home.Join(dir))
		}
	}
	for _, dir := range append([]string{os.Getenv("XDG_CACHE_HOME")}, s.w.settings.Scratch...) {
		if filepath.IsAbs(dir) {
			p.caches = append(p.caches, tree.Path(filepath.Clean(dir)))
		}
	}
	p.caches = append(p.caches, s.meta.Policy.StoreLayouts...)
	p.caches = append(p.caches, "/var/cache", "/tmp/node-compile-cache")
	p.caches = slices.DeleteFunc(p.caches, func(dir tree.Path) bool { return p.workspace.In(dir) || p.home.In(dir) })
	p.histories = sync.OnceValue(namedHistories)
	p.policy = s.pathPolicy()
	return p
}

func temporaryDirs() []tree.Path {
	var dirs []tree.Path
	for _, dir := range []string{"/tmp", "/var/tmp", os.Getenv("TMPDIR")} {
		if !filepath.IsAbs(dir) {
			continue
		}
		if real, err := realDir(dir); err == nil && real != "/" && !inAny(real, dirs) {
			dirs = append(dirs, real)
		}
	}
	return dirs
}

// scratchDir returns the cache or temporary directory that holds a path, or "".
func (p *places) scratchDir(path tree.Path) (dir tree.Path, cache bool) {
	for _, dir := range p.caches {
		if path.In(dir) {
			return dir, true
		}
	}
	if path.In(p.workspace) || p.home != "" && p.home != "/" && path.In(p.home) || inAny(path, p.policy.captured) {
		return "", false
	}
	for _, dir := range p.temporary {
		if path.In(dir) {
			return dir, false
		}
	}
	return "", false
}

func (p *places) scratch(path tree.Path) bool {
	dir, _ := p.scratchDir(path)
	return dir != ""
}

func (p *places) excludes(path tree.Path) bool {
	return inAny(path, p.excluded) || p.policy.excludes(path)
}
