package layout

import (
	"path/filepath"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/acl"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/rootfs"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// copyOnDiskForACLs makes the layer of m's copies beside its work directory, if one of them has an
// ACL that names another user or group. The supervisor's layer in memory could not hold that ACL.
func copyOnDiskForACLs(m *wire.Mount) error {
	hasACL := func(c wire.Copy) bool { return acl.OnFile(filepath.Join(m.CopyFrom, c.Name)) }
	if !slices.ContainsFunc(m.Copies, hasACL) {
		return nil
	}
	layer := m.Work + "-copies"
	if err := rootfs.CopyLayer(layer, m); err != nil {
		return err
	}
	m.Sealed, m.Copies = append(slices.Clip(m.Sealed), layer), nil
	return nil
}
