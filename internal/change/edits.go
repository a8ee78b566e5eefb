package change

import "github.com/wouldbe-cli/wouldbe/tree"

// Edits returns what a commit must write for picks, in order.
func (p *Plan) Edits(picks Picks) ([]tree.Edit, error) {
	edits := make([]tree.Edit, 0, len(picks))
	var groups *groupChooser
	if !tracksOwners() {
		groups = newGroupChooser(p, picks)
	}
	for _, c := range p.Changes {
		if picks[c] == nil {
			continue
		}
		e := tree.Edit{Path: c.Path, Old: *c.Live, New: *picks[c]}
		if e.New.Exists() && groups != nil {
			var err error
			if e.New.GID, err = groups.choose(c, picks[c]); err != nil {
				return nil, err
			}
		}
		edits = append(append(edits, e), p.staleLogs(c)...)
	}
	return edits, nil
}
