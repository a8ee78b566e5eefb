package session

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
)

// maxDescribedAtOnce bounds the memory of List, since each description holds a whole review for a while.
const maxDescribedAtOnce = 4

// List describes the workspace's sessions, by name.
func (w *Workspace) List(ctx context.Context) ([]Info, error) {
	names, err := w.Names()
	if err != nil {
		return nil, err
	}
	all := make([]description, len(names))
	slots := make(chan struct{}, min(runtime.GOMAXPROCS(0), maxDescribedAtOnce))
	var workers sync.WaitGroup
	for i, name := range names {
		slots <- struct{}{}
		workers.Go(func() {
			all[i] = describe(ctx, w, name)
			<-slots
		})
	}
	workers.Wait()
	findClashes(ctx, all)
	var list []Info
	for _, d := range all {
		d.close()
		list = append(list, d.Info)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return slices.DeleteFunc(list, func(info Info) bool { return errors.Is(info.Err, ErrNotFound) }), nil
}

// ListAll is List for every workspace that shares this one's state directory.
func (w *Workspace) ListAll(ctx context.Context) ([]Info, error) {
	workspaces, err := w.All()
	if err != nil {
		return nil, err
	}
	var list []Info
	for _, each := range workspaces {
		more, err := each.List(ctx)
		if err != nil {
			return nil, err
		}
		list = append(list, more...)
	}
	return list, nil
}

// All returns every workspace that shares this one's state directory. They are for listing: to run a command
// in one or to commit to it, Open its Dir.
func (w *Workspace) All() ([]*Workspace, error) {
	all, err := w.state.AllInEveryState()
	workspaces := make([]*Workspace, len(all))
	for i, each := range all {
		workspaces[i] = &Workspace{each}
	}
	return workspaces, err
}
