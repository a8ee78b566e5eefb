package feedback

import (
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/excerpt"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// maxNamed is how many paths are named of one discard, rewind or refresh. The rest are counted.
	maxNamed = 20
	// quoteBudget is the size, in bytes, after which a discard's further files are only named.
	quoteBudget = 4000
	// foldOver is how many files a new directory may have before it is named in their place.
	foldOver = 5
)

func rejectionsStamp(h *head.Handle) tree.Stamp {
	file, _ := tree.Live().Stat(h.Dir.RejectionsFile()) // Most sessions have none.
	return file.Stamp()
}

// rejectionParcels returns the discards that the agent was told of and that have been taken back since, and then
// the discards that it has not been told of. A discard that is taken back in time is never mentioned.
func (l *ledger) rejectionParcels(h *head.Head) (all []parcel, err error) {
	standing, err := head.Rejections(h, head.Now)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(l.Told)) {
		if !slices.ContainsFunc(standing, func(d head.Discard) bool { return d.ID == id }) {
			item := Item{Kind: KindNotice, Text: "I took back my rejection, so your changes are in place again: " + l.Told[id] + "."}
			all = append(all, parcel{item, func() { delete(l.Told, id) }})
		}
	}
	for _, d := range standing {
		if _, told := l.Told[d.ID]; !told {
			item, paths := describeDiscard(h, folded(d.Rejections))
			all = append(all, parcel{item, func() { l.Told[d.ID] = paths }})
		}
	}
	return all, nil
}

// folded leaves, of a new directory and the files in it, either the one or the others.
func folded(rejections []head.Rejection) []head.Rejection {
	filesIn := map[tree.Path]int{}
	for _, r := range rejections {
		if r.Before.Entry.IsDir() {
			filesIn[r.Path] = 0
		}
	}
	newDirAbove := func(p tree.Path) tree.Path {
		for p != "/" {
			p = p.Dir()
			if _, isNew := filesIn[p]; isNew {
				return p
			}
		}
		return ""
	}
	for _, r := range rejections {
		if dir := newDirAbove(r.Path); dir != "" {
			filesIn[dir]++
		}
	}
	return slices.DeleteFunc(slices.Clone(rejections), func(r head.Rejection) bool {
		if files, isDir := filesIn[r.Path]; isDir {
			return files > 0 && files <= foldOver
		}
		return filesIn[newDirAbove(r.Path)] > foldOver
	})
}

// describeDiscard returns the item for a discard, and a phrase that lists its paths.
func describeDiscard(h *head.Head, rejections []head.Rejection) (item Item, paths string) {
	var names []string
	var details strings.Builder
	for _, r := range rejections {
		name := h.Workspace.DisplayPath(r.Path)
		if names = append(names, name); len(names) > maxNamed {
			continue
		}
		details.WriteString("I rejected " + whatWasRejected(r) + text.Escape(name) + "\n")
		if details.Len() < quoteBudget && r.Path.In(h.Workspace.Root) {
			details.WriteString(quoteRejection(h, r))
		}
	}
	if more := len(names) - maxNamed; more > 0 {
		details.WriteString("I rejected " + text.Count(more, "more change") + ".\n")
	}
	const preface = "I discarded some of your work, so it is no longer in your files. Do not put it back unless I ask."
	return Item{Kind: KindRejection, Text: preface, Quote: details.String()}, listPaths(names)
}

func whatWasRejected(r head.Rejection) string {
	switch {
	case !r.Whole:
		return "these lines of "
	case r.Before.Entry.IsDir():
		return "the new directory "
	case !r.Left.Entry.Exists():
		return "the new file "
	case !r.Before.Entry.Exists():
		return "the deletion of "
	}
	return "the change to "
}

// quoteRejection returns the hunks that were rejected, or "" if a side is not text, or was not kept.
func quoteRejection(h *head.Head, r head.Rejection) string {
	side := func(v blob.Version) ([]byte, bool) { return textOf(h.Blobs.Node(v)) }
	with, withIsText := side(r.Before)
	without, withoutIsText := side(r.Left)
	if !withIsText || !withoutIsText && r.Left.Entry.Exists() {
		return ""
	}
	return excerpt.Hunks(diff.Compare(without, with).Hunks(2))
}

func listPaths(names []string) string {
	list := text.Escape(strings.Join(names[:min(len(names), maxNamed)], ", "))
	if more := len(names) - maxNamed; more > 0 {
		list += " and " + text.Count(more, "more path")
	}
	return list
}
