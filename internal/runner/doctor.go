package runner

import (
	"context"
	"fmt"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/vm"
	"github.com/wouldbe-cli/wouldbe/overlay"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func finding(name string, err error, works string) sandbox.Finding {
	if err != nil {
		return sandbox.Finding{Name: name, Detail: err.Error(), Fix: hint.Of(err)}
	}
	return sandbox.Finding{Name: name, OK: true, Detail: works}
}

// Diagnose tries each mechanism that a run in the workspace would use. It returns the back end that a
// new session gets, or "" if none can run.
func Diagnose(ctx context.Context, w *state.Workspace) (snapshot.Name, []sandbox.Finding, error) {
	if err := w.Prepare(); err != nil {
		return "", nil, err
	}
	layers := w.StateDir.LayerDirFor(w.Root)
	near, far := layers.Join("areas"), w.StateDir.Path.Join("areas")
	findings := sandbox.Diagnose(specOfNewSession(w, near, far))
	where := "in " + string(w.StateDir.Path)
	if layers != w.StateDir.Path {
		where += ", with this workspace's layers in " + string(layers)
	}
	findings = append(findings, finding("state", nil, where))
	if name := snapshot.Native(w.Root); name != "" {
		backend, err := snapshot.For(name)
		if err != nil {
			return "", findings, err
		}
		findings = append(findings, finding(string(name)+" back end", backend.Check(w.Root), "can serve this workspace"))
	}
	findings = append(findings, vm.Diagnose(ctx, string(w.StateDir.VMCacheDir()))...)
	name, why, err := predictBackend(w, near, far)
	return name, append(findings, finding("back end for "+string(w.Root), err, fmt.Sprintf("%s, %s", name, why))), nil
}

// specOfNewSession says what a new session on overlay would capture, without making one.
func specOfNewSession(w *state.Workspace, near, far tree.Path) sandbox.Spec {
	spec := sandbox.Spec{Dir: string(w.Root), Mask: disk.AsStrings(w.StateDir.Private()), ForeignFlagFile: string(w.Dir.ForeignFlagFile())}
	layersIn := map[tree.Path]*overlay.Layers{}
	for _, dir := range []tree.Path{near, far} {
		layersIn[dir] = &overlay.Layers{Root: "/", Lower: "/", Upper: string(dir.Join("upper")), Work: string(dir.Join("work"))}
	}
	meta := head.Metadata{Home: w.Home}
	for _, p := range copyOnWritePaths(w, meta, head.NewPlaces(w, &meta)) {
		c := sandbox.Capture{Path: string(p), Layers: layersIn[far]}
		if p.In(w.Root) {
			c.Layers = layersIn[near]
		}
		spec.Captures = append(spec.Captures, c)
	}
	return spec
}
