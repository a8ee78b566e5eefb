package commit

import "github.com/wouldbe-cli/wouldbe/tree"

// imposedModes returns the mode of each new version that has landed on a filesystem which keeps no
// modes, such as exFAT. The staging directory was made with mode 0700, so a wider mode on it reveals
// such a filesystem.
func (p *plan) imposedModes() map[tree.Path]uint32 {
	imposes := map[*site]bool{}
	for _, s := range p.sites {
		stage, err := tree.Live().Stat(s.stage)
		imposes[s] = err == nil && stage.Perm&0o077 != 0
	}
	modes := map[tree.Path]uint32{}
	live := tree.Live().Cursor()
	defer live.Close()
	for _, s := range p.swaps {
		if !imposes[s.site] {
			continue
		}
		for _, e := range s.edits {
			if now, err := live.Stat(e.Path); err == nil && e.New.Exists() && now.Kind == e.New.Kind {
				modes[e.Path] = now.Perm
			}
		}
	}
	return modes
}
