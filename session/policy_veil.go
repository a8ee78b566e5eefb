package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// hiddenFromGit returns those of hidden that are in the workspace, as its repository names them.
func (s *Session) hiddenFromGit(hidden []string) (names []string) {
	for _, path := range hidden {
		if p := tree.Path(path); len(s.w.gitDirs) > 0 && p.Below(s.w.root) && !inAny(p, s.w.gitDirs) && exists(p) {
			if top, _, ok := gitrepo.Discover(string(s.w.root)); ok {
				names = append(names, p.Rel(top))
			}
		}
	}
	return names
}

// veil keeps git in the session from taking the empty stand-ins of hidden files for their content:
// tracked ones are marked in the session's index, and the rest are ignored.
func (s *Session) veil(ctx context.Context, spec *sandbox.Spec) error {
	names := s.hiddenFromGit(spec.Hide)
	if len(names) == 0 {
		return nil
	}
	head, exclude := s.head(), s.w.gitDirs[len(s.w.gitDirs)-1].Join("info/exclude")
	if n, err := head.Stat(exclude); err != nil {
		return err
	} else if n.Kind == tree.File {
		own, _ := change.Text(&n)
		spec.Replace = map[string]string{string(exclude): string(own) + "\n" + gitrepo.Excludes(names)}
	}
	p := s.w.gitDirs[0].Join("index")
	index, err := head.Stat(p)
	if err != nil || s.areaOf(p) == nil {
		return err
	}
	veiled, marked, err := s.veilIndex(p, index)
	if !marked {
		return err
	}
	live, err := tree.Live().Stat(p)
	if err != nil {
		return err
	}
	if s.areaOf(p).Base() != nil || !index.Unmodified(live.Entry) {
		return s.areaOf(p).Put(p, veiled)
	}
	// The run has not begun, so nothing else would note which version this started from.
	a, err := s.putting(p, veiled, index)
	if err != nil {
		return err
	}
	return s.amend(ctx, []amendment{a})
}

// veilIndex returns n, which is meant for the path p of the head, marked if that is the workspace's index.
func (s *Session) veilIndex(p tree.Path, n tree.Node) (veiled tree.Node, marked bool, err error) {
	if len(s.w.gitDirs) == 0 || p.Base() != "index" || p.Dir() != s.w.gitDirs[0] {
		return n, false, nil
	}
	view, err := s.meta.Policy.View(string(s.meta.Home), string(s.w.root))
	names := s.hiddenFromGit(view.Hide)
	if err != nil || len(names) == 0 {
		return n, false, err
	}
	config, err := tree.Live().Stat(s.w.gitDirs[len(s.w.gitDirs)-1].Join("config"))
	if err != nil {
		return n, false, err
	}
	return gitrepo.Veil(n, config, names)
}
