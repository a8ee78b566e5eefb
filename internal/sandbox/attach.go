package sandbox

import (
	"errors"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// Attach shows real directories, writable, in a running sandbox. sources maps each path there to a real one. A path
// that is missing is made, and one that is a mount point already is left as it is.
func (c *Client) Attach(sources map[string]string) error {
	var binds []wire.Mount
	for path, source := range sources {
		binds = append(binds, wire.Mount{Kind: wire.Bind, Path: path, Source: source})
	}
	detached, err := cloneForSandbox(binds)
	if err != nil {
		return err
	}
	defer wire.CloseAll(detached)
	_, err = c.request(wire.Message{Op: wire.Attach, Plan: binds}, detached...)
	return err
}

// cloneForSandbox returns a detached mount of each bind's source. The sandbox cannot see the sources, and this process
// has no right to make mounts, so a supervisor of their own does it.
func cloneForSandbox(binds []wire.Mount) (detached []int, err error) {
	attr, err := namespaces(false)
	if err != nil {
		return nil, err
	}
	p, err := spawn(attr, false)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.end()) }()
	if err := p.conn.Send(wire.Message{Op: wire.Clone, Plan: binds}); err != nil {
		return nil, err
	}
	m, detached, err := p.conn.Receive()
	return detached, errors.Join(err, m.Err())
}
