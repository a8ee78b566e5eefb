package gitrepo

import "strings"

// A movedBranch is what the session has done to one of the user's branches. A deleted one has no newTip.
type movedBranch struct{ oldTip, newTip oid }

// A droppedCommit is one of the user's commits that the session has taken off a branch.
type droppedCommit struct {
	commitRange
	// onBranch has the session's commits that the branch holds instead.
	onBranch map[oid]bool
	isCopied bool
}

// droppedCommits says what has become of the user's commits on the branches that the session has rewritten.
type droppedCommits struct {
	// all has the oldest first.
	all []*droppedCommit
	// originals has, for each of the session's commits that is a copy, the commit that it was made from.
	originals map[oid]*droppedCommit
}

// findDropped lists the user's commits that the session has taken off a branch, merges apart, and finds their copies.
func (h *sessionHistory) findDropped() *droppedCommits {
	d := &droppedCommits{originals: map[oid]*droppedCommit{}}
	for _, move := range h.movedBranches {
		keeping := []oid{move.newTip}
		if move.newTip == "" {
			keeping = h.sessionsBranchTips()
		}
		input := revisionInput(move.oldTip, keeping)
		listed := h.objects.runGit(input, "rev-list", "--topo-order", "--reverse", "--no-merges", "--parents", "--ignore-missing", "--stdin")
		if listed == "" {
			continue
		}
		var onBranch map[oid]bool
		if move.newTip != "" {
			onBranch = h.reachedFrom(keeping)
		}
		for line := range strings.Lines(listed) {
			ids := append(h.format.namesIn(line), "") // A root has no parent.
			d.all = append(d.all, &droppedCommit{commitRange: commitRange{ids[1], ids[0]}, onBranch: onBranch})
		}
	}
	// A rebase or an amend keeps the author and the date, and usually the message.
	d.pairCopies(h, h.authorshipOf)
	d.pairCopies(h, func(commit oid) authorship { return authorship{author: h.authorshipOf(commit).author} })
	return d
}

func (h *sessionHistory) sessionsBranchTips() (tips []oid) {
	for name, v := range h.head.refs() {
		if strings.HasPrefix(name, branchPrefix) && v.id() != "" {
			tips = append(tips, v.id())
		}
	}
	return tips
}

// pairCopies pairs the commits that have no partner yet by a key. Commits with the same key pair in their order.
func (d *droppedCommits) pairCopies(h *sessionHistory, keyOf func(commit oid) authorship) {
	waiting := map[authorship][]*droppedCommit{}
	for _, dropped := range d.all {
		if !dropped.isCopied {
			waiting[keyOf(dropped.to)] = append(waiting[keyOf(dropped.to)], dropped)
		}
	}
	for _, commit := range h.order {
		mayBeCopy := h.alive[commit] && len(h.parents[commit]) <= 1 && d.originals[commit] == nil
		if !mayBeCopy || len(waiting) == 0 {
			continue
		}
		key := keyOf(commit)
		if queue := waiting[key]; queue != nil {
			d.originals[commit], queue[0].isCopied = queue[0], true
			// The last one stays, since several branches may each have a copy.
			waiting[key] = queue[min(1, len(queue)-1):]
		}
	}
}

// heldBy returns the dropped commits whose changes one of the session's may hold, oldest first: its original, and
// those without a copy, which the session may have squashed into it.
func (d *droppedCommits) heldBy(commit oid) (held []usersCommits) {
	original := d.originals[commit]
	if original != nil {
		held = append(held, usersCommits{commitRange: original.commitRange, link: mergedOrCopied})
	}
	for _, dropped := range d.all {
		switch {
		case dropped.isCopied:
		case dropped.onBranch[commit]:
			held = append(held, usersCommits{commitRange: dropped.commitRange, link: squashedInPlace})
		default:
			held = append(held, usersCommits{commitRange: dropped.commitRange, link: squashedAnywhere})
		}
	}
	return held
}

// An authorship is the author, with the date, and the message of a commit.
type authorship struct{ author, message string }

func (h *sessionHistory) authorshipOf(commit oid) authorship {
	header, message, _ := strings.Cut(string(h.read(commit)), "\n\n")
	_, author, _ := strings.Cut(header, "\nauthor ")
	author, _, _ = strings.Cut(author, "\n")
	return authorship{author, message}
}
