package runner

import (
	"context"
	"net"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An isolator is one way of keeping a command's writes from the real files.
type isolator interface {
	// arrange says in spec which files the command sees, and where its writes go. It may add to the
	// session's policy.
	arrange(h *head.Head, spec *sandbox.Spec) error
	// start starts the command. Its error is sandbox.ErrNoOverlay or sandbox.ErrNoNamespaces if the
	// machine lacks what the isolator needs. Ending ctx ends the command.
	start(ctx context.Context, spec sandbox.Spec) (process, error)
	// capturesHome reports whether the command can write to its own version of home.
	capturesHome() bool
	// hidesInWorkspace reports whether a path in the workspace can be made to seem empty.
	hidesInWorkspace() bool
}

// A process is a started command, with all that it starts.
type process interface {
	// Wait returns the command's status once every process has ended.
	Wait() (int, error)
	// WaitUntilIdle is like Wait, but does not wait for the mounts to go.
	WaitUntilIdle() (int, error)
	// Listeners returns a listener in the command's network for each address of the spec's Listen.
	Listeners() []net.Listener
	// Listening lists the sockets that listen in the command's network.
	Listening() ([]sandbox.ListeningSocket, error)
	// OwnerOf names the program that has the other end of a connection from the command, or returns "".
	OwnerOf(client net.Conn) string
	// DialInside connects to an address in the command's network.
	DialInside(ctx context.Context, address string) (net.Conn, error)
}

// isolatorOf returns the isolator that guards the real files on the host. A run that starts a virtual machine puts a
// vmIsolator around it.
func isolatorOf(h *head.Head) isolator {
	switch h.Meta().Isolation {
	case head.BindOnly:
		return bindIsolator{}
	case head.LandlockOnly:
		return landlockIsolator{}
	}
	return overlayIsolator{}
}

// onHostKernel starts commands for the isolators that share the host's kernel.
type onHostKernel struct{}

func (onHostKernel) start(ctx context.Context, spec sandbox.Spec) (process, error) {
	box, err := sandbox.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	return box, nil
}

// An overlayIsolator uses namespaces, and makes every place that the user can write copy-on-write.
type overlayIsolator struct{ onHostKernel }

func (overlayIsolator) capturesHome() bool     { return true }
func (overlayIsolator) hidesInWorkspace() bool { return true }

func (overlayIsolator) arrange(h *head.Head, spec *sandbox.Spec) error {
	if stores := newPnpmSetup(h, spec); stores != nil {
		stores.keepStores()
	}
	return mountAreas(h, spec)
}

// mountAreas says in spec that the session's areas replace the real places, and that state is out of sight.
func mountAreas(h *head.Head, spec *sandbox.Spec) error {
	w := h.Workspace
	spec.Mask, spec.ForeignFlagFile = disk.AsStrings(w.StateDir.Private()), string(w.Dir.ForeignFlagFile())
	mounts := map[*head.Area]snapshot.Mount{}
	for _, p := range copyOnWritePaths(w, h.Meta(), h.Places) {
		a := h.AreaOf(p)
		if a == nil {
			continue
		}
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
	return nil
}

// copyOnWritePaths lists the existing places that a session makes copy-on-write, if it has areas for them.
func copyOnWritePaths(w *state.Workspace, meta head.Metadata, places *head.Places) []tree.Path {
	paths := slices.Concat([]tree.Path{w.Root}, w.GitDirs, places.Temporary, places.Policy.Captured)
	if meta.Home != "" && meta.Home != "/" {
		paths = append(paths, meta.Home)
	}
	if sandbox.IsRealRoot() {
		paths = append(paths, "/")
	}
	paths = append(paths, storeCaptures(meta.Policy.StoreLayouts, paths, places.Policy.Passed)...)
	slices.SortFunc(paths, tree.Path.Compare)
	return slices.DeleteFunc(slices.Compact(paths), func(p tree.Path) bool { return !disk.Exists(p) })
}
