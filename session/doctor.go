package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/overlay"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Diagnosis says what works on this machine, for one workspace.
type Diagnosis struct {
	// Backend is the one that a new session gets, or "" if none can run.
	Backend  string
	Findings []Finding
}

// A Finding is the outcome of trying one mechanism.
type Finding struct {
	Name string
	OK   bool
	// Detail says what was found, and Fix what to do about it.
	Detail, Fix string
}

func finding(name string, err error, works string) Finding {
	if err != nil {
		return Finding{name, false, err.Error(), hint.Of(err)}
	}
	return Finding{Name: name, OK: true, Detail: works}
}

// Diagnose tries each mechanism for real. It changes no real file.
func (w *Workspace) Diagnose(ctx context.Context) (Diagnosis, error) {
	var d Diagnosis
	if err := w.prepare(); err != nil {
		return d, err
	}
	layers := w.state.serve(w.root)
	// A session that is never made, to see what one would capture.
	s := w.sessionAt("", "")
	s.meta.Home, s.areas = w.home, []area{{areaMeta: areaMeta{Root: "/"}}}
	s.places = s.newPlaces()
	spec := sandbox.Spec{Dir: string(w.root), Mask: asStrings(w.state.private()), ForeignMark: w.foreignMark()}
	near, far := layers.Join("areas"), w.state.dir.Join("areas")
	byDir := map[tree.Path]*overlay.Layers{}
	for _, dir := range []tree.Path{near, far} {
		byDir[dir] = &overlay.Layers{Root: "/", Lower: "/", Upper: string(dir.Join("upper")), Work: string(dir.Join("work"))}
	}
	for _, p := range s.captures() {
		c := sandbox.Capture{Path: string(p), Layers: byDir[far]}
		if p.In(w.root) {
			c.Layers = byDir[near]
		}
		spec.Captures = append(spec.Captures, c)
	}
	for _, f := range sandbox.Diagnose(spec) {
		d.Findings = append(d.Findings, Finding(f))
	}
	state := Finding{Name: "state", OK: true, Detail: "in " + string(w.state.dir)}
	if layers != w.state.dir {
		state.Detail += ", with this workspace's layers in " + string(layers)
	}
	d.Findings = append(d.Findings, state)
	if name := snapshot.Native(w.root); name != "" {
		backend, err := snapshot.For(name)
		if err != nil {
			return d, err
		}
		d.Findings = append(d.Findings, finding(string(name)+" back end", backend.Check(w.root), "can serve this workspace"))
	}
	name, why := w.predict(near, far)
	d.Backend = string(name)
	d.Findings = append(d.Findings, finding("back end for "+string(w.root), why.err, fmt.Sprintf("%s, %s", name, why.text)))
	return d, context.Cause(ctx)
}

type reason struct {
	text string
	err  error
}

// predict says which back end auto ends up with, given where the workspace's layers go and the rest.
func (w *Workspace) predict(near, far tree.Path) (snapshot.Name, reason) {
	name, err := snapshot.Choose(w.root), sandbox.ProbeOverlay(string(far))
	if err == nil && near != far {
		err = sandbox.ProbeOverlay(string(near))
	}
	switch {
	case err == nil && name == snapshot.Overlay:
		return name, reason{text: "since the workspace is no subvolume or dataset that you may snapshot"}
	case err == nil, name == snapshot.Btrfs && !errors.Is(err, sandbox.ErrNoNamespaces):
		return name, reason{text: "since you may snapshot the workspace"}
	case !errors.Is(err, sandbox.ErrNoNamespaces):
		return snapshot.Copy, reason{text: "since overlayfs does not work here; home is read-only"}
	case sandbox.LandlockAvailable() != nil:
		return "", reason{err: hint.New("none, with neither user namespaces nor Landlock", hint.Of(err))}
	case name != snapshot.Btrfs:
		name = snapshot.Copy
	}
	return name, reason{text: "under Landlock and at another path, since there are no user namespaces"}
}

// MakeSubvolume turns the workspace, a plain directory on btrfs, into a subvolume with the same
// contents. It refuses while the workspace has sessions.
func (w *Workspace) MakeSubvolume(ctx context.Context) error {
	unlock, err := w.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if names, err := w.Names(); err != nil {
		return err
	} else if len(names) > 0 {
		return hint.New("the workspace has sessions: "+strings.Join(names, ", "), "commit or discard them first")
	}
	if w.state.dir.In(w.root) {
		return hint.New("the state directory is inside the workspace", "set WOULDBE_HOME to one outside it")
	}
	return snapshot.MakeSubvolume(ctx, w.root, w.progress("cloning"))
}
