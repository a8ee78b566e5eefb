package head

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/frozen"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Throwaway is the name of a session that no other process can find, such as a check's.
const Throwaway = "(throwaway)"

// chooseAreas makes the areas on the back end that is asked for, configured, or else best.
func (h *Head) chooseAreas(ctx context.Context, asked string) error {
	name := snapshot.Name(cmp.Or(asked, h.Workspace.Settings.Backend, "auto"))
	if h.meta.Auto = name == "auto"; h.meta.Auto {
		name = snapshot.Choose(h.Workspace.Root)
	}
	err := h.makeAreas(ctx, name)
	mayUseOverlayInstead := h.meta.Auto && name != snapshot.Overlay
	if err == nil || ctx.Err() != nil || !mayUseOverlayInstead {
		return err
	}
	// The back end was chosen by the workspace alone. Only making the areas shows whether the snapshot has a
	// place.
	h.Workspace.Notify("using overlay, since %s cannot be used: %v", name, err)
	if err := h.destroyAreas(h.meta.Areas); err != nil {
		return err
	}
	return h.makeAreas(ctx, snapshot.Overlay)
}

// CreateOptions describe a new session. Package session describes the fields.
type CreateOptions struct {
	Name, Stem, Backend string
	Frozen, Live        bool
	From                string
}

// CreateEmpty makes a session that has no changes.
func CreateEmpty(ctx context.Context, w *state.Workspace, opts CreateOptions) (*Handle, error) {
	isFrozen, err := wantsFrozen(w, opts)
	m := Metadata{Home: w.Home, Frozen: isFrozen, From: opts.From}
	if err == nil && opts.From != "" {
		m.Checkouts, err = checkoutsAt(ctx, w, opts.From)
	}
	if err != nil {
		return nil, err
	}
	return Create(ctx, w, opts, m, func(h *Head) error {
		if err := h.chooseAreas(ctx, opts.Backend); err != nil {
			return err
		}
		return removeUsersGitLocks(h)
	})
}

// removeUsersGitLocks takes out of a new snapshot or copy the locks of a git command that the user was
// running. Nothing in the session would ever release them.
func removeUsersGitLocks(h *Head) error {
	if len(h.Workspace.GitDirs) == 0 || h.meta.Areas[0].Backend == snapshot.Overlay {
		return nil
	}
	if err := h.openAreas(); err != nil {
		return err
	}
	own := &h.Areas[0]
	for _, dir := range h.Workspace.GitDirs {
		for _, name := range []string{"index.lock", "HEAD.lock", "packed-refs.lock", "config.lock"} {
			lock := dir.Join(name)
			if h.AreaOf(lock) != own {
				continue
			}
			n, err := own.Head().Stat(lock)
			if err == nil && n.Exists() {
				err = own.Put(lock, tree.Node{})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Create makes a session with the given metadata. It claims a name, and calls fill to make the areas. Another
// process that finds the name meanwhile waits for the session's lock.
func Create(ctx context.Context, w *state.Workspace, opts CreateOptions, m Metadata, fill func(*Head) error) (*Handle, error) {
	if opts.Name != "" && opts.Name != Throwaway {
		if err := state.CheckName("session", opts.Name); err != nil {
			return nil, err
		}
	}
	if err := w.Prepare(); err != nil {
		return nil, err
	}
	handle := ByID(w, store.NewID(), opts.Name)
	if err := os.Mkdir(string(handle.Dir.Path), 0o700); err != nil {
		return nil, err
	}
	h, err := handle.lockUnloaded(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Unlock()
	if err := build(ctx, h, opts, m, fill); err != nil {
		return nil, errors.Join(err, h.GiveUpName(), h.Destroy())
	}
	return handle, nil
}

// build fills a new session's directory. Until the session is whole it counts as ended, so that a kill
// meanwhile leaves no session.
func build(ctx context.Context, h *Head, opts CreateOptions, m Metadata, fill func(*Head) error) error {
	if err := h.markEnded(); err != nil {
		return err
	}
	if opts.Name != Throwaway {
		if err := h.claimName(opts.Name, opts.Stem); err != nil {
			return err
		}
	}
	h.meta = m
	h.meta.Name, h.meta.Unnamed = h.Name, opts.Name == ""
	h.meta.Created = cmp.Or(m.Created, time.Now().Add(-10*time.Millisecond).UnixNano())
	if len(m.Checkouts) == 0 && m.Runs == 0 {
		h.meta.Checkouts = gitrepo.OwnCheckout(ctx, h.Workspace.Root)
	}
	h.meta.willWrite()
	if err := fill(h); err != nil {
		return err
	}
	if err := h.saveMeta(); err != nil {
		return err
	}
	return disk.RemoveIfThere(h.Dir.EndedMark())
}

// BeginImport makes the areas of a session that is being created from other sessions' changes.
func (h *Head) BeginImport(ctx context.Context, backend string) error {
	if err := h.chooseAreas(ctx, backend); err != nil {
		return err
	}
	if err := h.markStart(); err != nil {
		return err
	}
	h.meta.Unnamed = false
	h.meta.Due = &checkpoint.Checkpoint{Time: time.Now(), Label: "as imported", Automatic: true}
	return h.openAreas()
}

// FinishImport stores the bases of what has been put in the areas since BeginImport.
func (h *Head) FinishImport(records []base.Record) error {
	if err := h.Bases.Set(records); err != nil {
		return err
	}
	h.meta.LedgerSize = h.Bases.Size()
	return h.Bases.Sync()
}

// WeakenIsolation rebuilds a session that has never run, for a machine that has no overlays.
func (h *Head) WeakenIsolation(ctx context.Context, weaker Isolation) error {
	h.meta.Isolation = weaker
	own, others := h.meta.Areas[:1], h.meta.Areas[1:]
	if len(others) > 0 && others[0].Frozen {
		if h.meta.From != "" {
			return errFromNeedsOverlay()
		}
		h.Workspace.Notify("without overlays, the repository in %s is read-only and not frozen", others[0].Root)
	}
	if NeedsOverlay(own[0].Backend) {
		if err := h.destroyAreas(h.meta.Areas); err != nil {
			return err
		}
		if err := h.makeAreas(ctx, snapshot.Copy); err != nil {
			return err
		}
	} else {
		h.meta.Areas = own
		if err := h.destroyAreas(others); err != nil {
			return err
		}
	}
	if err := h.saveMeta(); err != nil {
		return err
	}
	return h.openAreas()
}

// NeedsOverlay reports whether a back end's areas are, or may be, presented through overlayfs.
func NeedsOverlay(backend snapshot.Name) bool {
	return backend == snapshot.Overlay || backend == snapshot.ZFS
}

// claimName takes the name or, if there is none, the first free one that starts with stem.
func (h *Head) claimName(name, stem string) error {
	stem = strings.Trim(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return r
		}
		return '-'
	}, filepath.Base(stem)), "-")
	if state.CheckName("session", stem) != nil || len(stem) > 40 {
		stem = "run"
	}
	for n := 1; ; n++ {
		switch h.Name = name; {
		case name != "":
		case n == 1:
			h.Name = stem
		case n < 10:
			h.Name = fmt.Sprintf("%s-%d", stem, n)
		default:
			h.Name = stem + "-" + store.NewID()[:4]
		}
		if name == "" && isKeptForAwait(h.Workspace.Dir.Background(h.Name)) {
			continue
		}
		h.Workspace.FreeAbandonedName(h.Name)
		err := os.Symlink(h.Dir.ID(), string(h.Workspace.Dir.NameLink(h.Name)))
		if !errors.Is(err, fs.ErrExist) {
			return err
		} else if name != "" {
			return hint.OfKind(state.ErrExists, fmt.Sprintf("the session %s exists already", name), "commit or discard it, or choose another name")
		}
	}
}

// areaDir names an area's directory so that the collector can tell whose it is, and how to remove it.
func (h *Handle) areaDir(under tree.Path, backend snapshot.Name) tree.Path {
	return under.Join(fmt.Sprintf("areas/%s.%s.%s.%s", h.Workspace.Dir.Key(), h.Dir.ID(), store.NewID()[:4], backend))
}

// makeAreas gives the workspace to the named back end, and the rest of the machine to overlay. One
// overlay serves both where it can, so that rename and link work between the workspace and home.
func (h *Head) makeAreas(ctx context.Context, name snapshot.Name) error {
	if h.meta.From != "" {
		return makeAreasAtRevision(ctx, h, func(alsoTracked []string) error { return createAreas(ctx, h, name, alsoTracked) })
	}
	err := createAreas(ctx, h, name, nil)
	if h.meta.Frozen {
		h.meta.Checkouts = gitrepo.OwnCheckout(ctx, h.Workspace.Root) // freezing waits for a git command to end
	}
	return err
}

// createAreas makes the areas from the real files. A frozen overlay copies the paths in alsoTracked even
// if git ignores them.
func createAreas(ctx context.Context, h *Head, name snapshot.Name, alsoTracked []string) error {
	w := h.Workspace
	backend, err := snapshot.For(name)
	if err != nil {
		return err
	}
	if err := backend.Check(w.Root); err != nil {
		return err
	}
	near := w.StateDir.LayerDirFor(w.Root)
	h.meta.Areas = nil
	if name != snapshot.Overlay || near != w.StateDir.Path || h.meta.Frozen {
		h.meta.Areas = []AreaMeta{{name, w.Root, h.areaDir(near, name), h.meta.Frozen && name == snapshot.Overlay}}
	}
	if a, needed := repositoryArea(h); needed {
		h.meta.Areas = append(h.meta.Areas, a)
	}
	if h.meta.Isolation == WithOverlays {
		h.meta.Areas = append(h.meta.Areas, AreaMeta{Backend: snapshot.Overlay, Root: "/", Dir: h.areaDir(w.StateDir.Path, snapshot.Overlay)})
	}
	freezing := sync.OnceValue(func() frozen.Options { return freezeOptions(ctx, h, alsoTracked) })
	for _, a := range h.meta.Areas {
		backend, err := snapshot.For(a.Backend)
		if err == nil {
			err = os.MkdirAll(string(a.Dir), 0o700)
		}
		if err == nil && a.Frozen {
			err = createFrozen(ctx, h, a, freezing())
		} else if err == nil {
			err = backend.Create(ctx, h.Place(a), w.Progress("copying the workspace"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// markStart sets the session's Start to now. A real file that last changed before Start is the version that the
// next run begins with.
func (h *Head) markStart() (err error) {
	h.meta.Start, err = clock.Now(h.Workspace.Root, h.Dir.Path)
	h.meta.FirstStart = cmp.Or(h.meta.FirstStart, h.meta.Start)
	return err
}
