package gitrepo

import (
	"encoding/binary"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// inheritedACL returns the extended attributes of a new file with mode perm in dir. They hold the
// directory's default ACL, if that ACL names any user or group. Without the ACL, the mask in perm would
// count as the group's rights.
func inheritedACL(dir tree.Entry, perm uint32) tree.Xattrs {
	// An ACL is a header, and then entries of a 16-bit tag, 16 bits of rights and a 32-bit id.
	const headerSize, entrySize, ownerTag, maskTag, otherTag = 4, 8, 0x01, 0x10, 0x20
	rights := map[uint16]uint32{ownerTag: perm >> 6 & 7, maskTag: perm >> 3 & 7, otherTag: perm & 7}
	for name, value := range dir.Xattrs.All {
		hasMask := len(value) > headerSize+3*entrySize && (len(value)-headerSize)%entrySize == 0
		if name != "system.posix_acl_default" || !hasMask {
			continue
		}
		acl := []byte(value)
		for entry := range slices.Chunk(acl[headerSize:], entrySize) {
			if bits, ok := rights[binary.LittleEndian.Uint16(entry)]; ok {
				binary.LittleEndian.PutUint16(entry[2:], uint16(bits))
			}
		}
		return tree.MakeXattrs(map[string]string{"system.posix_acl_access": string(acl)})
	}
	return ""
}
