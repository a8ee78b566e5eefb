package plan

import (
	"maps"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A sessionFile is what the session has made of one of an adopted commit's files.
type sessionFile struct {
	// own is the session's version, under whichever name, and builtOn is the user's version that it came from.
	own, builtOn *tree.Node
}

// newNamesOfAdopted returns the names that the session has given to files of an adopted commit, by their old ones.
func newNamesOfAdopted(survey *Survey, adoption *gitrepo.Adoption, top tree.Path) map[tree.Path]tree.Path {
	linked, unlinked := map[tree.Path]tree.Path{}, map[tree.Path]*tree.Node{}
	for rel, file := range adoption.Files {
		// The survey links no rename if the old name's base is unclear, or if the user's pull had yet to reach the file.
		switch c := survey.Files.Find(top.Join(rel)); {
		case c == nil || c.Head.Exists():
		case c.Move != nil:
			linked[c.Path] = c.Partner().Path
		case c.Base.Kind == tree.File:
			unlinked[c.Path] = c.Base
		case file.Stored.Kind == tree.File:
			unlinked[c.Path] = &file.Stored
		}
	}
	maps.Copy(linked, survey.Files.NewNames(unlinked))
	return linked
}

// sessionFileOf describes the file of a pair, which the session has at newName unless that is "".
func sessionFileOf(h *head.Head, survey *Survey, pair *base.Pair, newName tree.Path) sessionFile {
	file := sessionFile{own: pair.Head, builtOn: pair.Base}
	renamed := head.FindPair(survey.Pairs, newName)
	if newName == "" || renamed == nil {
		return file
	}
	file.own = renamed.Head
	// The old name alone may not show which of the user's versions the session has moved.
	if move := survey.Files.Find(pair.Path).Move; pair.Unknown && move != nil {
		file.builtOn = move.Base
	} else if pair.Unknown {
		file.builtOn, _ = baseFor(h, pair.Path, renamed.Head)
	}
	return file
}
