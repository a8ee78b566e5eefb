package session

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Policy says what a run may reach. The session remembers it, and a later run adds to it. Relative
// paths start from the current directory.
type Policy struct {
	// Capture lists more places to make copy-on-write.
	Capture []string
	// Pass lists places where writes reach the real files at once, and are not changes.
	Pass []string
}

// adoptPolicy adds a run's policy to the one that the session remembers, in s.meta.
func (s *Session) adoptPolicy(p Policy, _ []string) error {
	for _, list := range []struct {
		paths []string
		into  *[]string
	}{{p.Capture, &s.meta.Policy.Capture}, {p.Pass, &s.meta.Policy.Pass}} {
		for _, path := range list.paths {
			real, err := resolve(path)
			if err != nil {
				return err
			}
			if !exists(real) {
				return hint.New(fmt.Sprintf("%s does not exist", path), "create it first")
			}
			if !slices.Contains(*list.into, string(real)) {
				*list.into = append(*list.into, string(real))
			}
		}
	}
	return nil
}

// checkJoin returns an error if a command that joins a run asks for a policy that is not in force.
func (s *Session) checkJoin(p Policy, argv []string) error {
	before := len(s.meta.Policy.Capture) + len(s.meta.Policy.Pass)
	if err := s.adoptPolicy(p, argv); err != nil || before == len(s.meta.Policy.Capture)+len(s.meta.Policy.Pass) {
		return err
	}
	return hint.New(s.name+" is running, so its policy cannot change", "join it without those flags, or wait for its command to end")
}

// pathPolicy is what the policy says about which paths are changes.
type pathPolicy struct {
	// captured places were asked for by name, and so are not scratch for being in /tmp.
	captured []tree.Path
	passed   []tree.Path
}

func (s *Session) pathPolicy() (pathPolicy, error) {
	var p pathPolicy
	for _, path := range s.meta.Policy.Capture {
		p.captured = append(p.captured, tree.Path(path))
	}
	for _, path := range s.meta.Policy.Pass {
		p.passed = append(p.passed, tree.Path(path))
	}
	return p, nil
}

// excludes reports the paths that are never changes.
func (p pathPolicy) excludes(path tree.Path) bool { return inAny(path, p.passed) }

// scratchDir returns the directory of caches that holds path, or "".
func (p pathPolicy) scratchDir(tree.Path) tree.Path { return "" }

// A guard enforces the policy during one run.
type guard struct{}

// newGuard adds the policy to spec, just before the sandbox starts. The session is entered.
func (s *Session) newGuard(spec *sandbox.Spec) (*guard, error) {
	spec.Pass = slices.Clone(s.meta.Policy.Pass)
	if socket, err := resolve(os.Getenv("SSH_AUTH_SOCK")); err == nil {
		if e, _ := tree.Live().Stat(socket); e.Kind == tree.Socket {
			spec.Pass = append(spec.Pass, string(socket))
		}
	}
	return &guard{}, nil
}

// start is called once the command runs. ctx ends with the run.
func (g *guard) start(context.Context, *sandbox.Sandbox) {}

// stop is called when the sandbox has ended, or did not start.
func (g *guard) stop() error { return nil }

// settlePolicy is called once after each run, also one that was killed, before the head is read,
// discarded or removed. The session is entered.
func (s *Session) settlePolicy() error { return nil }
