package runner

import (
	"fmt"
	"os"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A bindIsolator uses namespaces and no overlay. The workspace's copy is bound over the workspace, and
// home is read-only.
type bindIsolator struct{ onHostKernel }

func (bindIsolator) capturesHome() bool     { return false }
func (bindIsolator) hidesInWorkspace() bool { return true }

func (bindIsolator) arrange(h *head.Head, spec *sandbox.Spec) error {
	c, err := newCopySetup(h, spec)
	if err != nil {
		return err
	}
	return c.redirectWrites(bindPrivate(h, spec, c.private))
}

// A landlockIsolator uses neither namespaces nor overlays. The command runs in the copy's own directory,
// and Landlock stops its writes elsewhere.
type landlockIsolator struct{ onHostKernel }

func (landlockIsolator) capturesHome() bool     { return false }
func (landlockIsolator) hidesInWorkspace() bool { return false }

func (landlockIsolator) arrange(h *head.Head, spec *sandbox.Spec) error {
	c, err := newCopySetup(h, spec)
	if err != nil {
		return err
	}
	spec.Captures, spec.Confine = nil, &sandbox.Confine{Writable: []string{string(c.copy), string(c.private)}}
	if dir := tree.Path(spec.Dir); dir.In(h.Workspace.Root) {
		spec.Dir = string(c.copy.Join(dir.Rel(h.Workspace.Root)))
		spec.Env = setEnv(spec.Env, "PWD", spec.Dir)
	}
	return c.redirectWrites(c.private)
}

// A copySetup arranges a command that can write only the workspace's copy and one private directory.
type copySetup struct {
	spec *sandbox.Spec
	// copy and private are those two directories, as the host sees them.
	copy, private tree.Path
	// standIns has, for each variable that names an agent's directory, the one below private to use instead.
	standIns map[string]string
	// stores is nil if there is no sign of pnpm.
	stores *pnpmSetup
}

func newCopySetup(h *head.Head, spec *sandbox.Spec) (*copySetup, error) {
	c := &copySetup{spec: spec, private: h.Dir.PrivateDir(), standIns: map[string]string{}, stores: newPnpmSetup(h, spec)}
	if err := mountAreas(h, spec); err != nil {
		return nil, err
	}
	for _, p := range h.Places.Policy.Captured {
		if h.AreaOf(p) == nil {
			return nil, hint.New(fmt.Sprintf("%s cannot be captured here, where only the workspace can", p), "`wouldbe doctor` says why; or let writes reach it with --pass")
		}
	}
	m, err := h.Areas[0].Mount()
	if err != nil {
		return nil, err
	}
	c.copy = m.Bind
	for _, name := range []string{"cache", "tmp"} {
		if err := os.MkdirAll(string(c.private.Join(name)), 0o700); err != nil {
			return nil, err
		}
	}
	agentState := h.Meta().Policy.State
	for _, standIn := range agentState.StandIns {
		if c.standIns[standIn.Variable], err = agentState.MakeStandIn(standIn, c.private); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// redirectWrites points tools at the private directory, which the command sees at inside.
func (c *copySetup) redirectWrites(inside tree.Path) error {
	spec := c.spec
	spec.Env = setEnv(spec.Env, "TMPDIR", string(inside.Join("tmp")))
	for name, dir := range c.standIns {
		spec.Env = setEnv(spec.Env, name, string(inside.Join(dir)))
	}
	for name, dir := range cacheVariables() {
		spec.Env = setEnv(spec.Env, name, string(inside.Join("cache").Join(dir)))
	}
	if c.stores == nil {
		spec.Env = setEnv(spec.Env, "PNPM_HOME", string(inside.Join(privatePnpmHome)))
		return nil
	}
	return c.stores.replaceStores(c.copy, inside)
}

// cacheVariables point tools at a directory for their caches, when home cannot be written.
func cacheVariables() map[string]string {
	return map[string]string{
		"XDG_CACHE_HOME": "", "npm_config_cache": "npm", "YARN_CACHE_FOLDER": "yarn",
		"GOCACHE": "go-build", "GOMODCACHE": "go-mod", "GRADLE_USER_HOME": "gradle", "CCACHE_DIR": "ccache",
	}
}

// bindPrivate puts the session's private directory over each temporary one that hides nothing of
// the user's, and returns one of them.
func bindPrivate(h *head.Head, spec *sandbox.Spec, private tree.Path) tree.Path {
	var inside tree.Path
	for _, dir := range slices.Backward(h.Places.Temporary) {
		holdsUsersFiles := h.Workspace.Root.In(dir) || h.Meta().Home.In(dir)
		if !holdsUsersFiles && !h.Workspace.StateDir.Path.In(dir) {
			spec.Captures, inside = append(spec.Captures, sandbox.Capture{Path: string(dir), Bind: string(private)}), dir
		}
	}
	if inside == "" {
		inside = "/dev/shm"
		spec.Captures = append(spec.Captures, sandbox.Capture{Path: string(inside), Bind: string(private)})
	}
	return inside
}
