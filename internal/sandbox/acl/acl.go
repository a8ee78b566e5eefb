// Package acl lets commands in a sandbox read and set ACLs that name other users and groups.
//
// A user namespace has ids for one user and one group. In it, the kernel shows anyone else in an ACL
// as 4294967295 and refuses an ACL that names them. So the supervisor passes such calls on to the
// host, which has every id and the user's own rights.
package acl

import (
	"encoding/binary"
	"os"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

const (
	accessAttr  = "system.posix_acl_access"
	defaultAttr = "system.posix_acl_default"

	// An ACL is a header, and then entries of a 16-bit tag, 16 bits of rights and a 32-bit id.
	headerSize, entrySize = 4, 8
	userTag, groupTag     = 0x02, 0x08
	unmappedID            = 1<<32 - 1
)

// Needed reports whether a sandbox needs the host's help. Root's sandbox has every id that its host has.
func Needed(config wire.Config) bool { return config.RenameTrap && os.Geteuid() != 0 }

// IsAttr reports whether an extended attribute is an ACL.
func IsAttr(name string) bool { return name == accessAttr || name == defaultAttr }

// NamesOthers reports whether an ACL names anyone but this process's own user and group.
func NamesOthers(acl []byte) bool { return len(withoutOthers(acl)) < len(acl) }

// withoutOthers returns the part of an ACL that can be set inside a sandbox. The mask stays, so the
// mode is the same and nobody gains a right through the group.
func withoutOthers(acl []byte) []byte {
	if len(acl) < headerSize || (len(acl)-headerSize)%entrySize != 0 {
		return acl
	}
	kept := slices.Clone(acl[:headerSize])
	for entry := range slices.Chunk(acl[headerSize:], entrySize) {
		tag, id := binary.LittleEndian.Uint16(entry), int(binary.LittleEndian.Uint32(entry[4:]))
		otherUser, otherGroup := tag == userTag && id != os.Geteuid(), tag == groupTag && id != os.Getegid()
		if !otherUser && !otherGroup {
			kept = append(kept, entry...)
		}
	}
	return kept
}

// hasUnmapped reports whether an ACL has an entry that was read where its user or group has no id.
func hasUnmapped(acl []byte) bool {
	for at := headerSize; at+entrySize <= len(acl); at += entrySize {
		tag := binary.LittleEndian.Uint16(acl[at:])
		if (tag == userTag || tag == groupTag) && binary.LittleEndian.Uint32(acl[at+4:]) == unmappedID {
			return true
		}
	}
	return false
}
