package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// isolation is how much of the machine a session can be given. Its values are stored.
type isolation uint8

const (
	// full has namespaces and overlays.
	full isolation = iota
	// bound has namespaces and no overlay: the workspace's copy is bound over it, and home is read-only.
	bound
	// confined has neither: the command runs in the copy's own directory, under Landlock.
	confined
)

// cacheVariables point tools at a directory for their caches, when home cannot be written.
func cacheVariables() map[string]string {
	return map[string]string{
		"XDG_CACHE_HOME": "", "npm_config_cache": "npm", "YARN_CACHE_FOLDER": "yarn",
		"GOCACHE": "go-build", "GOMODCACHE": "go-mod", "GRADLE_USER_HOME": "gradle", "CCACHE_DIR": "ccache",
	}
}

// captures lists the places that the session makes copy-on-write.
func (s *Session) captures() []tree.Path {
	paths := slices.Concat([]tree.Path{s.w.root}, s.w.gitDirs, s.places.temporary, s.places.policy.captured)
	if s.meta.Home != "" && s.meta.Home != "/" {
		paths = append(paths, s.meta.Home)
	}
	if sandbox.OwnsMachine() {
		paths = append(paths, "/")
	}
	paths = append(paths, storeCaptures(s.meta.Policy.StoreLayouts, paths, s.places.policy.passed)...)
	slices.SortFunc(paths, tree.Path.Compare)
	return slices.DeleteFunc(slices.Compact(paths), func(p tree.Path) bool { return s.areaOf(p) == nil || !exists(p) })
}

// foreignMark records that the workspace has files of another owner or group.
func (w *Workspace) foreignMark() string { return string(w.dir.Join("foreign")) }

// isolate says in spec what the command sees.
func (s *Session) isolate(spec *sandbox.Spec) error {
	spec.Mask, spec.ForeignMark = asStrings(s.w.state.private()), s.w.foreignMark()
	stores := newPnpmSetup(s, spec)
	if stores != nil && s.meta.Isolation == full {
		stores.keepStores()
	}
	mounts := map[*area]snapshot.Mount{}
	for _, p := range s.captures() {
		a := s.areaOf(p)
		m, ok := mounts[a]
		if !ok {
			var err error
			if m, err = a.Mount(); err != nil {
				return err
			}
			mounts[a] = m
		}
		if m.Layers != nil || p == a.Root {
			spec.Captures = append(spec.Captures, sandbox.Capture{Path: string(p), Layers: m.Layers, Bind: string(m.Bind)})
		}
	}
	if s.meta.Isolation == full {
		return nil
	}
	for _, p := range s.places.policy.captured {
		if s.areaOf(p) == nil {
			return hint.New(fmt.Sprintf("%s cannot be captured here, where only the workspace can", p), "`wouldbe doctor` says why; or let writes reach it with --pass")
		}
	}
	private := s.dir.Join("private")
	if err := errors.Join(os.MkdirAll(string(private.Join("cache")), 0o700), os.MkdirAll(string(private.Join("tmp")), 0o700)); err != nil {
		return err
	}
	standIns := map[string]string{}
	for _, in := range s.meta.Policy.State.StandIns {
		var err error
		if standIns[in.Variable], err = s.meta.Policy.State.Make(in, private); err != nil {
			return err
		}
	}
	head, inside := mounts[&s.areas[0]].Bind, private
	if s.meta.Isolation == confined {
		spec.Captures, spec.Confine = nil, &sandbox.Confine{Writable: []string{string(head), string(private)}}
		if dir := tree.Path(spec.Dir); dir.In(s.w.root) {
			spec.Dir = string(head.Join(dir.Rel(s.w.root)))
			spec.Env = setEnv(spec.Env, "PWD", spec.Dir)
		}
	} else {
		inside = s.bindPrivate(spec, private)
	}
	spec.Env = setEnv(spec.Env, "TMPDIR", string(inside.Join("tmp")))
	for name, dir := range standIns {
		spec.Env = setEnv(spec.Env, name, string(inside.Join(dir)))
	}
	for name, dir := range cacheVariables() {
		spec.Env = setEnv(spec.Env, name, string(inside.Join("cache").Join(dir)))
	}
	if stores == nil {
		spec.Env = setEnv(spec.Env, "PNPM_HOME", string(inside.Join(privatePnpmHome)))
		return nil
	}
	return stores.replaceStores(head, inside)
}

// bindPrivate puts the session's private directory over each temporary one that hides nothing of
// the user's, and returns one of them.
func (s *Session) bindPrivate(spec *sandbox.Spec, private tree.Path) tree.Path {
	var inside tree.Path
	for _, dir := range slices.Backward(s.places.temporary) {
		if !s.w.root.In(dir) && !s.meta.Home.In(dir) && !s.w.state.dir.In(dir) {
			spec.Captures, inside = append(spec.Captures, sandbox.Capture{Path: string(dir), Bind: string(private)}), dir
		}
	}
	if inside == "" {
		inside = "/dev/shm"
		spec.Captures = append(spec.Captures, sandbox.Capture{Path: string(inside), Bind: string(private)})
	}
	return inside
}

// probe tries an overlay for real where the filesystem is not known to take one, since a mount that
// succeeds proves little. A good answer is kept until the kernel changes.
func (s *Session) probe() error {
	for _, a := range s.areas {
		if m, err := a.Mount(); err != nil {
			return err
		} else if m.Layers == nil || holdsLayers(a.Dir) {
			continue
		}
		var kernel unix.Utsname
		if err := unix.Uname(&kernel); err != nil {
			return err
		}
		answer := a.Dir.Dir().Dir().Join("overlay-works-on-" + unix.ByteSliceToString(kernel.Release[:]))
		if exists(answer) {
			continue
		}
		if err := sandbox.ProbeOverlay(string(a.Dir)); err != nil {
			return err
		}
		if err := os.WriteFile(string(answer), nil, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// fallBack rebuilds a new session for a machine that cannot isolate it fully. It returns why, if
// there is nothing to fall back to.
func (s *Session) fallBack(ctx context.Context, why error) error {
	weaker := bound
	if errors.Is(why, sandbox.ErrNoNamespaces) {
		weaker = confined
	} else if !errors.Is(why, sandbox.ErrNoOverlay) {
		return why
	}
	name := s.meta.Areas[0].Backend
	layered := name == snapshot.Overlay || name == snapshot.ZFS
	if weaker <= s.meta.Isolation || s.meta.Start != 0 || layered && !s.meta.Auto {
		return why
	}
	if weaker == confined {
		if err := sandbox.LandlockAvailable(); err != nil {
			return hint.With(errors.Join(why, err), hint.Of(why))
		}
		s.w.notify("without user namespaces the command runs in a copy at another path, and can write nowhere else; `wouldbe doctor` says how to get the full mode")
	} else {
		s.w.notify("overlayfs does not work here, so the command runs on a copy of the workspace and home is read-only; `wouldbe doctor` says why")
	}
	s.meta.Isolation = weaker
	var err error
	if layered {
		if err = s.destroyAreas(); err == nil {
			err = s.makeAreas(ctx, snapshot.Copy)
		}
	} else {
		keep := s.meta.Areas[:1]
		s.meta.Areas = s.meta.Areas[1:]
		err = s.destroyAreas()
		s.meta.Areas = keep
	}
	if err != nil {
		return err
	}
	return errors.Join(s.saveMeta(), s.openAreas())
}
