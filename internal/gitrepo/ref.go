package gitrepo

import "strings"

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	remotePrefix = "refs/remotes/"
	stashRef     = "refs/stash"
)

// sessionBranchPrefix begins the name of every branch that wouldbe makes for a session.
const sessionBranchPrefix = branchPrefix + "wouldbe"

// invalidBranch is a name that no branch can have. The file HEAD names it in a repository with a reftable.
const invalidBranch = "refs/heads/.invalid"

// A refValue is what a ref holds: an oid, "ref: NAME", or "" if there is no such ref.
type refValue string

// symbolicRef returns the value of a ref, such as a HEAD, that stands for the named one.
func symbolicRef(name string) refValue { return refValue("ref: " + name) }

func (v refValue) target() (string, bool) { return strings.CutPrefix(string(v), "ref: ") }

// id returns "" for a symbolic ref.
func (v refValue) id() oid {
	if _, symbolic := v.target(); symbolic {
		return ""
	}
	return oid(v)
}

// resolveRef follows symbolic refs, as far as git does. It returns "" for a branch with no commit yet.
func resolveRef(v refValue, lookup func(name string) refValue) oid {
	for range 5 {
		target, symbolic := v.target()
		if !symbolic {
			return oid(v)
		}
		v = lookup(target)
	}
	return ""
}

// validRef applies the rules of git-check-ref-format(1), which also keep a name inside refs/.
func validRef(name string) bool {
	badEnds := !strings.HasPrefix(name, "refs/") || strings.HasSuffix(name, ".")
	badSequence := strings.Contains(name, "..") || strings.Contains(name, "@{")
	badCharacter := strings.ContainsFunc(name, func(c rune) bool { return c <= ' ' || strings.ContainsRune("\x7f~^:?*[\\", c) })
	if badEnds || badSequence || badCharacter {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return true
}

func isBranchOrRemote(name string) bool {
	return strings.HasPrefix(name, branchPrefix) || strings.HasPrefix(name, remotePrefix)
}

// refLabel names a ref as people do.
func refLabel(name string) string {
	if short, ok := strings.CutPrefix(name, branchPrefix); ok {
		return "branch " + short
	} else if short, ok := strings.CutPrefix(name, tagPrefix); ok {
		return "tag " + short
	} else if short, ok := strings.CutPrefix(name, remotePrefix); ok {
		return "remote branch " + short
	}
	return name
}

func describeHead(head refValue) string {
	if name, ok := head.target(); ok {
		return "on " + refLabel(name)
	}
	return "detached at " + head.id().short()
}
