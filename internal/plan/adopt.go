package plan

import (
	"bytes"
	"context"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// adoptUsersCommit moves the session's bases to a commit of the user's that the session has rebased onto,
// merged or checked out. It reports whether there was one, in which case the survey is out of date.
func adoptUsersCommit(ctx context.Context, h *head.Head, survey *Survey) (adopted bool, err error) {
	adoption, top, err := findAdoption(ctx, h, survey)
	if adoption == nil || err != nil {
		return false, err
	}
	amendments, err := headEditAmendments(h, adoption.Edits)
	if err != nil {
		return false, err
	}
	newNames := newNamesOfAdopted(survey, adoption, top)
	isTracked := func(p tree.Path) bool { return p.Below(top) && adoption.Tracks(p.Rel(top)) }
	for rel, file := range adoption.Files {
		p := top.Join(rel)
		pair := head.FindPair(survey.Pairs, p)
		live, err := tree.Live().Stat(p)
		if err != nil {
			return false, err
		}
		if hasLostVisitedFile(h, p, pair, file, live) {
			restored, err := restoreVisitedFile(h, p, file, live)
			if err != nil {
				return false, err
			}
			amendments = append(amendments, restored...)
			continue
		}
		if pair == nil || pair.Head.IsDir() || live.IsDir() {
			continue
		}
		var version tree.Node
		var isNeeded bool
		if file.Source != gitrepo.NoLongerUsers {
			version, isNeeded = baseAfterAdoption(h, survey, pair, file, live, newNames[p], isTracked(newNames[p]))
		} else if !h.Bases.Get(p).Landed {
			version, isNeeded = baseBeforeVisit(pair, file, live)
		}
		if !isNeeded {
			continue
		}
		if isSet, _ := tree.SameContent(*pair.Base, version); isSet && file.Source != gitrepo.OnSessionsBranch && !pair.Unknown {
			continue // If the two cannot be compared, the base is set again, which does no harm.
		}
		a, err := h.PutAmendment(p, tree.Node{}, version)
		if err != nil {
			return false, err
		}
		a.Action = head.SetBase
		amendments = append(amendments, a)
	}
	if len(amendments) == 0 {
		return false, nil
	}
	return true, h.Amend(ctx, amendments)
}

// baseAfterAdoption returns the base that a file of an adopted commit gets, or false if it keeps the one that it has. newName is
// the session's new name for the file, or "", and isTracked says whether git in the session knows that name.
func baseAfterAdoption(h *head.Head, survey *Survey, pair *base.Pair, file gitrepo.AdoptedFile, live tree.Node, newName tree.Path, isTracked bool) (tree.Node, bool) {
	// A base that is the real file already may have the user's uncommitted edits, which the session saw.
	isCurrent := !pair.Unknown && pair.Base.Unmodified(live.Entry)
	if isCurrent || hasAdoptedEdits(pair.Base, file) {
		return tree.Node{}, false
	}
	// The session may have read a later save than the commit's and removed its lines, which that base would hide.
	if mayUndoLaterSave := pair.Ambiguous && pair.RestsOnRead; mayUndoLaterSave && !file.IsReal {
		return tree.Node{}, false
	}
	sessions := sessionFileOf(h, survey, pair, newName)
	if !needsAdoptedBase(sessions.own, file) {
		return tree.Node{}, false
	}
	// Git has not set an untracked new name against the commit's deletion, so the conflict between them must stay.
	if !file.Stored.Exists() && newName != "" && !isTracked {
		return tree.Node{}, false
	}
	version := live
	if !file.IsReal {
		version = likeWorkFile(file.Stored, *sessions.own)
	}
	return withKeptEdits(version, likeWorkFile(file.Earlier, *sessions.own), sessions.builtOn, sessions.own), true
}

// findAdoption returns what adoptUsersCommit has to do, or nil, and the top of the work tree that it is about.
func findAdoption(ctx context.Context, h *head.Head, survey *Survey) (adoption *gitrepo.Adoption, top tree.Path, err error) {
	repo := survey.Repos.Own()
	if repo == nil || repo.Empty || repo.Whole {
		return nil, "", nil
	}
	checkout, found := ownCheckout(ctx, h)
	if !found {
		return nil, "", nil
	}
	sides, err := survey.Repos.sidesOf(ctx, checkout.Common)
	if err != nil {
		return nil, "", err
	}
	adoption, err = gitrepo.FindAdoption(ctx, sides, checkout.Top)
	return adoption, checkout.Top, err
}

// needsAdoptedBase reports whether own, the session's version of a file, is one that the file's source calls for.
func needsAdoptedBase(own *tree.Node, file gitrepo.AdoptedFile) bool {
	switch file.Source {
	case gitrepo.Elsewhere:
		return !hasAdoptedEdits(own, file)
	case gitrepo.SessionsOwn:
		isAsCommitted, _ := tree.SameContent(*own, file.Stored) // A file that cannot be read keeps its base.
		return isAsCommitted || hasAdoptedEdits(own, file)
	default:
		return true
	}
}

// hasAdoptedEdits reports whether a version of a file has the adopted commit's edits. A base that has them
// may have later edits of the user's too, which the commit's version would lose.
func hasAdoptedEdits(version *tree.Node, file gitrepo.AdoptedFile) bool {
	earlier, earlierIsText := change.Text(&file.Earlier)
	adopted, adoptedIsText := change.Text(&file.Stored)
	built, builtIsText := change.Text(version)
	allText := earlierIsText && adoptedIsText && builtIsText
	return allText && version.Perm&0o100 == file.Stored.Perm&0o100 && revert.Keeps(earlier, adopted, built)
}

// withKeptEdits returns the adopted version of a file with the edits that its old base had made to earlier, if the
// session has kept them. They are the user's, and would otherwise pass for the session's own.
func withKeptEdits(adopted, earlier tree.Node, oldBase, sessions *tree.Node) tree.Node {
	var texts [4][]byte
	for i, n := range []*tree.Node{&earlier, oldBase, sessions, &adopted} {
		var isText bool
		if texts[i], isText = change.Text(n); !isText || n.Kind != tree.File {
			return adopted
		}
	}
	before, built, own, after := texts[0], texts[1], texts[2], texts[3]
	if bytes.Equal(before, built) {
		return adopted
	}
	merged := diff.Merge(before, built, after)
	if !merged.Clean() {
		return adopted
	}
	// A line that the session has added next to such an edit can look like one that the edit removed.
	withEdits := merged.Bytes()
	if revert.Keeps(before, built, own) || revert.LinesApart(withEdits, own) < revert.LinesApart(after, own) {
		return adopted.WithBytes(withEdits)
	}
	return adopted
}

// likeWorkFile returns a file as git stores it, with what git does not store taken from another version
// in a work tree: the owner, the attributes, the rest of the mode, and CRLF line ends.
func likeWorkFile(stored, like tree.Node) tree.Node {
	if stored.Kind != tree.File || like.Kind != tree.File {
		return stored
	}
	content, _ := stored.Bytes() // The content is in memory.
	text, _ := change.Text(&like)
	if crlf := []byte("\r\n"); diff.IsText(content) && bytes.Contains(text, crlf) && !bytes.Contains(content, crlf) {
		content = bytes.ReplaceAll(content, []byte("\n"), crlf)
	}
	n := like.WithBytes(content)
	if stored.Perm&0o100 != like.Perm&0o100 {
		n.Perm = stored.Perm
	}
	return n
}
