package runner

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// probeOverlays tries out an overlay on each filesystem that is not known to take one, since a mount can succeed
// and then misbehave. A success is noted in a file, and not tried again until the kernel changes.
func probeOverlays(h *head.Head) error {
	for _, a := range h.Areas {
		if m, err := a.Mount(); err != nil {
			return err
		} else if m.Layers == nil || disk.HoldsLayers(a.Dir) {
			continue
		}
		var kernel unix.Utsname
		if err := unix.Uname(&kernel); err != nil {
			return err
		}
		answer := a.Dir.Dir().Dir().Join("overlay-works-on-" + unix.ByteSliceToString(kernel.Release[:]))
		if disk.Exists(answer) {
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

// weakerIsolation returns the isolation to try after a start has failed with the error why. ok is false unless the
// error says that the machine lacks namespaces or overlays.
func weakerIsolation(why error) (weaker head.Isolation, ok bool) {
	if errors.Is(why, sandbox.ErrNoNamespaces) {
		return head.LandlockOnly, true
	}
	return head.BindOnly, errors.Is(why, sandbox.ErrNoOverlay)
}

// fallBack rebuilds a new session for a machine that cannot isolate it fully. It returns why, if
// there is nothing to fall back to.
func fallBack(ctx context.Context, h *head.Head, why error) error {
	meta := h.Meta()
	weaker, ok := weakerIsolation(why)
	if !ok || weaker <= meta.Isolation {
		return why
	}
	hasRun, askedForOverlay := meta.Start != 0, !meta.Auto && head.NeedsOverlay(meta.Areas[0].Backend)
	if hasRun || askedForOverlay {
		return why
	}
	if weaker == head.LandlockOnly {
		if err := sandbox.LandlockAvailable(); err != nil {
			return hint.With(errors.Join(why, err), hint.Of(why))
		}
		h.Workspace.Notify("without user namespaces the command runs in a copy at another path, and can write nowhere else; `wouldbe doctor` says how to get the full mode")
	} else {
		h.Workspace.Notify("overlayfs does not work here, so the command runs on a copy of the workspace and home is read-only; `wouldbe doctor` says why")
	}
	return h.WeakenIsolation(ctx, weaker)
}

// predictBackend says which back end a new session ends up with after any falling back, and why. near
// is where the workspace's layers go, and far where the rest do.
func predictBackend(w *state.Workspace, near, far tree.Path) (name snapshot.Name, why string, err error) {
	name = snapshot.Choose(w.Root)
	failed := sandbox.ProbeOverlay(string(far))
	if failed == nil && near != far {
		failed = sandbox.ProbeOverlay(string(near))
	}
	if failed != nil && head.NeedsOverlay(name) {
		name = snapshot.Copy
	}
	weaker, _ := weakerIsolation(failed)
	switch {
	case weaker == head.LandlockOnly && sandbox.LandlockAvailable() != nil:
		return "", "", hint.New("none, with neither user namespaces nor Landlock", hint.Of(failed))
	case weaker == head.LandlockOnly:
		return name, "under Landlock and at another path, since there are no user namespaces", nil
	case name == snapshot.Overlay:
		return name, "since the workspace is no subvolume or dataset that you may snapshot", nil
	case name == snapshot.Copy:
		return name, "since overlayfs does not work here; home is read-only", nil
	}
	return name, "since you may snapshot the workspace", nil
}
