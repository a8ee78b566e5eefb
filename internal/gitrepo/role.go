package gitrepo

import (
	"path"
	"strings"
)

// A Role says how a copy of a git directory should treat one of its paths.
type Role uint8

const (
	// Metadata may change at any time, so it needs a copy.
	Metadata Role = iota
	// Object never changes, and may be removed.
	Object
	// Transient belongs to a git process that is running, and would only get in another's way.
	Transient
	// Annexed is git-annex's content, which is large, and whose link counts git-annex goes by.
	Annexed
)

// RoleInGitDir returns the Role of a path that is relative to a git directory. It goes by the name alone, also in
// a submodule.
func RoleInGitDir(rel string) Role {
	name := path.Base(rel)
	if strings.HasSuffix(name, ".lock") {
		return Transient
	} else if strings.Contains("/"+rel, "/refs/") {
		return Metadata
	}
	if name == "gc.pid" || strings.HasPrefix(name, "fsmonitor--daemon") {
		return Transient
	} else if strings.HasSuffix("/"+rel, "/"+annexObjects) {
		return Annexed
	}
	at := strings.LastIndex("/"+rel, "/objects/")
	if at < 0 {
		return Metadata
	}
	_, isLFS := lfsIDAt("lfs/" + rel[at:])
	switch {
	case isLFS || isObjectFile(rel[at:]):
		return Object
	case strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-"):
		return Transient
	}
	return Metadata
}
