package gitrepo

import (
	"slices"
	"strings"
)

// A commitRewriter stores changed copies of the session's commits, and remembers which copy replaces which commit.
type commitRewriter struct {
	*comparison
	report *report
	writer *objectWriter
	// rewritten maps a commit or an annotated tag of the session to the one that lands in its place.
	rewritten map[oid]oid
}

// rewrite makes a copy of commit, with some files changed, land in its place. Rewrite parents before
// their children.
func (w *commitRewriter) rewrite(commit oid, files map[string]fileVersion) {
	replacement := w.storeCopy(commit, files)
	// A second mend can undo the first, so that replacement is an earlier commit which leads to this one. With both entries,
	// rewrittenID would never return. The old entry for commit goes first, so that the search stops there.
	delete(w.rewritten, commit)
	if w.rewrittenID(replacement) == commit {
		delete(w.rewritten, replacement)
	}
	w.rewritten[commit] = replacement
}

// storeCopy stores a copy of a commit with some files changed, and with rewritten parents in place of
// the old ones. The author, dates and message stay. A signature is removed, because it would no longer be
// valid. If nothing changes, storeCopy returns the commit itself.
func (w *commitRewriter) storeCopy(commit oid, files map[string]fileVersion) oid {
	header, message, _ := strings.Cut(w.objects.runGit("", "cat-file", "commit", string(commit)), "\n\n")
	var lines []string
	changed, inSignature, signed := len(files) > 0, false, false
	for line := range strings.SplitSeq(header, "\n") {
		key, rest, _ := strings.Cut(line, " ")
		// A header continues in the following lines that begin with a space.
		inSignature = strings.HasPrefix(key, "gpgsig") || inSignature && key == ""
		if inSignature {
			signed = true
			continue
		}
		if key == "tree" && len(files) > 0 {
			line = "tree " + string(w.writer.storeRootTree(commit, files))
		} else if key == "parent" && w.rewrittenID(oid(rest)) != oid(rest) {
			line, changed = "parent "+string(w.rewrittenID(oid(rest))), true
		}
		lines = append(lines, line)
	}
	if !changed {
		return commit
	} else if signed {
		w.report.note("commit %s loses its signature", commit.short())
	}
	return w.writer.store("commit", []byte(strings.Join(lines, "\n")+"\n\n"+message))
}

// rewrittenID returns the commit that lands in place of one of the session's. For a commit that was not
// rewritten, that is the commit itself.
func (w *commitRewriter) rewrittenID(commit oid) oid {
	// A copy may have been rewritten in its turn.
	for next := w.rewritten[commit]; next != "" && next != commit; next = w.rewritten[commit] {
		commit = next
	}
	return commit
}

// renameInLog returns the lines of a reflog with each rewritten commit under its new name.
func (w *commitRewriter) renameInLog(lines []string) []string {
	if len(w.rewritten) == 0 {
		return lines
	}
	renamed := slices.Clone(lines)
	for i, line := range lines {
		if from, to := w.format.parseLogEntry(line); from != "" {
			renamed[i] = string(w.rewrittenID(from)+" "+w.rewrittenID(to)) + line[len(from)+1+len(to):]
		}
	}
	return renamed
}
