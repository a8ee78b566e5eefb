package runner

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/pnpm"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Without overlays, pnpm has these places in the session's private directory.
const (
	privatePnpmHome = "cache/pnpm"
	privateStore    = privatePnpmHome + "/store"
)

// A pnpmSetup makes pnpm in one command use the store that it would use outside.
type pnpmSetup struct {
	session *head.Head
	spec    *sandbox.Spec
	user    pnpm.User
	// project is the project of pnpm that the command is most likely to work on, or "" if none is known.
	project tree.Path
}

// newPnpmSetup returns nil if neither the workspace nor the user has a sign of pnpm.
func newPnpmSetup(h *head.Head, spec *sandbox.Spec) *pnpmSetup {
	dir, err := disk.ResolvePath(spec.Dir)
	if err != nil || !dir.In(h.Workspace.Root) {
		dir = h.Workspace.Root
	}
	p := &pnpmSetup{session: h, spec: spec, user: pnpm.User{Env: spec.Env, Home: h.Meta().Home}, project: pnpm.ProjectAround(h.Workspace.Root, dir)}
	if p.project == "" && slices.ContainsFunc(spec.Argv, mentionsPnpm) {
		p.project = dir
	}
	if h.Meta().Home == "" || (p.project == "" && !p.user.HasPnpm()) {
		return nil
	}
	return p
}

// mentionsPnpm reports whether an argument is pnpm, or a script that runs it.
func mentionsPnpm(arg string) bool {
	return slices.ContainsFunc(strings.Fields(arg), func(word string) bool { return word == "pnpm" || strings.HasSuffix(word, "/pnpm") })
}

// mayInstall reports whether the workspace has a package that pnpm could be run on.
func (p *pnpmSetup) mayInstall() bool {
	return p.project != "" || pnpm.HasManifest(p.session.Workspace.Root)
}

func (p *pnpmSetup) stores() []pnpm.Store {
	return p.user.Stores(cmp.Or(p.project, p.session.Workspace.Root))
}

// searchForProject looks below the top of the workspace, which takes too long to do at every start.
func (p *pnpmSetup) searchForProject() {
	if p.project != "" {
		return
	}
	if projects := pnpm.Projects(p.session.Workspace.Root); len(projects) > 0 {
		p.project = projects[0]
	} else if pnpm.NamedBy(p.session.Workspace.Root) {
		p.project = p.session.Workspace.Root
	}
}

// mayName reports whether to set the variable that names a store. The variable of old pnpm versions makes npm
// print a warning, so it is set only for a project that such a version may have installed.
func (p *pnpmSetup) mayName(store pnpm.Store) bool {
	if !store.Old {
		return true
	} else if p.project == "" {
		return false
	}
	installed, ok := pnpm.InstalledFrom(p.project)
	return !ok || installed.Old
}

// keepStores serves a session with overlays. It names each store that pnpm would not find by itself,
// and adds it to the session's caches, which are copy-on-write wherever they are.
func (p *pnpmSetup) keepStores() {
	needingHelp := func() []pnpm.Store {
		return slices.DeleteFunc(p.stores(), func(store pnpm.Store) bool { return !p.needsHelp(store) })
	}
	stores, known := needingHelp(), p.project
	if len(stores) == 0 {
		return
	}
	if p.searchForProject(); p.project != known {
		stores = needingHelp()
	}
	policy := p.session.Meta().Policy
	for _, store := range stores {
		real, err := disk.ResolvePath(string(store.Dir))
		if err != nil {
			continue
		}
		if inUse := disk.Exists(real) || p.mayInstall(); !inUse {
			continue
		}
		if !store.Fixed && p.mayName(store) {
			p.spec.Env = setEnv(p.spec.Env, store.Variable, string(store.Dir))
		}
		if real.In(p.session.Workspace.Root) {
			continue
		}
		store.Dir = real
		for _, layout := range store.Layouts() {
			if !slices.Contains(policy.StoreLayouts, layout) {
				policy.StoreLayouts = append(policy.StoreLayouts, layout)
			}
		}
	}
	p.session.SetPolicy(policy)
}

// needsHelp reports whether pnpm in the session would fail to find or write a store as it does outside. It is
// false for a store that the policy hides.
func (p *pnpmSetup) needsHelp(store pnpm.Store) bool {
	h := p.session
	real, err := disk.ResolvePath(string(store.Dir))
	if err != nil {
		return false
	} else if real.In(h.Workspace.Root) {
		return !store.Fixed // pnpm gives up its search at the first read-only directory.
	}
	home, policy := h.Meta().Home, h.Meta().Policy
	if !real.In(home) {
		return true
	}
	// Whatever a rule names is a mount of its own.
	for _, named := range slices.Concat(policy.Pass, policy.Reveal) {
		if real.In(tree.Path(named)) || h.Workspace.Root.In(tree.Path(named)) {
			return true
		}
	}
	if policy.HideHome {
		return disk.InAny(real, h.Places.Policy.Captured)
	}
	oneOverlay := len(h.Areas) == 1 && h.Workspace.Root.In(home)
	return !oneOverlay || hasMountBelow(home)
}

// hasMountBelow reports whether dir would be captured in pieces, between which no link can be made.
func hasMountBelow(dir tree.Path) bool {
	mounts, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) {
		below := tree.Path(m.Mountpoint).Below(dir)
		return !below, below
	})
	return err != nil || len(mounts) > 0
}

// storeCaptures returns what must be captured, beyond the given places, for pnpm to write its stores:
// each store, or the directory in which pnpm will make it.
func storeCaptures(layouts, captured, passed []tree.Path) (more []tree.Path) {
	for _, layout := range layouts {
		dir := layout.Dir()
		if !disk.Exists(dir) {
			dir = dir.Dir()
		}
		provided := disk.InAny(dir, captured) || disk.InAny(dir, passed)
		if !provided && dir != "/" && unix.Access(string(dir), unix.W_OK) == nil {
			more = append(more, dir)
		}
	}
	return more
}

// replaceStores serves a session in which only the workspace's copy and a private directory can be
// written. copyDir is the copy, and privateInside is where the command sees that directory.
func (p *pnpmSetup) replaceStores(copyDir, privateInside tree.Path) error {
	if p.searchForProject(); p.project == "" {
		p.spec.Env = setEnv(p.spec.Env, "PNPM_HOME", string(privateInside.Join(privatePnpmHome)))
	}
	h := p.session
	if p.mayInstall() && !p.hasRuntimeDir() {
		// pnpm 12 keeps locks there, or else in /tmp whatever TMPDIR says. The real ones cannot be written.
		p.spec.Env = setEnv(p.spec.Env, "XDG_RUNTIME_DIR", string(privateInside.Join("tmp")))
	}
	var standIns []pnpm.StandIn
	for _, store := range p.stores() {
		real, err := disk.ResolvePath(string(store.Dir))
		if err != nil {
			continue
		}
		inside := privateInside.Join(privateStore)
		switch {
		case real.In(h.Workspace.Root) && h.Meta().Isolation == head.BindOnly:
			inside = store.Dir
		case real.In(h.Workspace.Root):
			inside = copyDir.Join(real.Rel(h.Workspace.Root))
		case disk.InAny(real, h.Places.Policy.Passed):
			inside = store.Dir
		case h.Meta().Isolation == head.BindOnly && p.mayName(store) && isStore(real):
			if err := p.mountOn(real); err != nil {
				return err
			}
			inside = store.Dir
		}
		if p.mayName(store) {
			p.spec.Env = setEnv(p.spec.Env, store.Variable, string(inside))
		} else {
			inside = privateInside.Join(privateStore) // PNPM_HOME leads there, if there is no project yet.
		}
		if inside != store.Dir {
			standIns = append(standIns, pnpm.StandIn{Real: store.Dir, Dir: inside, Old: store.Old})
		}
	}
	policy := h.Meta().Policy
	policy.StoreStandIns = standIns
	h.SetPolicy(policy)
	return nil
}

// hasRuntimeDir reports whether the sandbox makes a private $XDG_RUNTIME_DIR for the command.
func (p *pnpmSetup) hasRuntimeDir() bool {
	inRun := func(pair string) bool { return strings.HasPrefix(pair, "XDG_RUNTIME_DIR=/run/user/") }
	return p.session.Meta().Isolation != head.LandlockOnly && slices.ContainsFunc(p.spec.Env, inRun)
}

// isStore reports whether dir exists and has only layouts in it, so that a mount on it hides nothing else.
func isStore(dir tree.Path) bool {
	entries, err := os.ReadDir(string(dir))
	return err == nil && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.IsDir() && !pnpm.IsLayout(e.Name()) })
}

// mountOn mounts a directory of the session's over a store. That directory is not in the private one, where the
// command could replace it with a symlink and so have the next run mount real files.
func (p *pnpmSetup) mountOn(store tree.Path) error {
	private := p.session.Dir.PnpmStoreDir()
	if mount := (sandbox.Capture{Path: string(store), Bind: string(private)}); !slices.Contains(p.spec.Captures, mount) {
		p.spec.Captures = append(p.spec.Captures, mount)
	}
	return os.MkdirAll(string(private), 0o700)
}
