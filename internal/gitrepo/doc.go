// Package gitrepo understands a session's change to a git directory as commits, refs and staged
// entries, and turns it into file edits. It writes no real file, and runs git only in a scratch
// repository of its own, so that no configuration, hook or attribute of a session takes effect.
package gitrepo
