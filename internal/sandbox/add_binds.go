package sandbox

import (
	"errors"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// AddBinds mounts real directories, writable, in a running sandbox. sources maps each path in the sandbox to a real
// directory. A path that is missing is made, and one that is a mount point already is left as it is.
func (c *Client) AddBinds(sources map[string]string) error {
	var binds []wire.Mount
	for path, source := range sources {
		binds = append(binds, wire.Mount{Kind: wire.Bind, Path: path, Source: source})
	}
	detached, err := cloneForSandbox(binds)
	if err != nil {
		return err
	}
	defer wire.CloseAll(detached)
	_, err = c.request(wire.Message{Op: wire.AddBinds, Plan: binds}, detached...)
	return err
}

// cloneForSandbox returns a detached mount of each bind's source. The sandbox cannot see the sources, and this process
// has no right to make mounts, so a second, short-lived supervisor clones them.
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
