package session

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/blame"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A suspect is the least that a bisect adds or leaves out: a hunk, a change without hunks, or a group of changes.
type suspect struct {
	path string
	// whole has the picks of a suspect that is no hunk.
	whole []Pick
	// about says what a suspect that is no hunk does to a file's name and mode, as a patch would.
	about string
	// file is nil unless the suspect is part of a text's change. number counts hunks from 1, and is 0 for the rename,
	// which each of the hunks brings along.
	file   *suspectFile
	number int
	// made is when the checkpoint that made it was saved, or zero if that is not known.
	made time.Time
}

// A suspectFile is a text whose hunks are suspects.
type suspectFile struct {
	// pick has all of the hunks.
	pick  Pick
	diff  *diff.File
	hunks []diff.Hunk
}

// suspectsOf splits a session's changes, or those of them that are picked. work has the session's work, in the order in
// which it was made. supporting has the repositories, and a group for each directory of noise.
func suspectsOf(ctx context.Context, s *Session, picks []Pick) (work, supporting []suspect, err error) {
	r, err := s.Review(ctx)
	if err != nil {
		return nil, nil, err
	}
	picked := map[string]*Pick{}
	for i := range picks {
		picked[picks[i].Path] = &picks[i]
	}
	history, groups := BlameOf(s), map[string]int{}
	for _, c := range r.Changes {
		pick := Pick{Path: c.Path, Fingerprint: c.Fingerprint()}
		if picked[c.Path] != nil {
			pick.Part = picked[c.Path].Part
		} else if picks != nil {
			continue
		}
		group := cmp.Or(c.Fold, c.Path)
		switch i, known := groups[group]; {
		case c.Conflict != "":
			return nil, nil, hint.With(&ConflictError{Conflicts: []Conflict{{Path: c.Path, Reason: c.Conflict}}},
				"resolve "+text.Quote(c.Path)+" in `wouldbe review`, and then bisect")
		case known:
			supporting[i].whole = append(supporting[i].whole, pick)
		case c.Fold != "" || c.Scratch || c.IsRepository():
			groups[group], supporting = len(supporting), append(supporting, suspect{path: group, whole: []Pick{pick}})
		default:
			origins, err := history.Origins(ctx, c)
			if err != nil {
				return nil, nil, err
			}
			work = append(work, splitChange(c, pick, origins)...)
		}
	}
	slices.SortStableFunc(work, func(a, b suspect) int { return a.made.Compare(b.made) })
	return work, supporting, nil
}

func splitChange(c *Change, pick Pick, origins []Origin) (suspects []suspect) {
	before, after, isText := c.texts()
	if pick.Part != nil {
		after, origins = pick.Part.Chosen, nil
	}
	file := &suspectFile{pick: pick}
	if isText {
		file.diff = diff.Compare(before, after)
		file.hunks = file.diff.Hunks(3)
	}
	// A new mode lands only with the whole file.
	if mode := describeModeChange(c); len(file.hunks) == 0 || mode != "" {
		return []suspect{{path: c.Path, whole: []Pick{pick}, about: describeRename(c) + mode}}
	}
	if c.Status == Renamed {
		suspects = []suspect{{path: c.Path, file: file, about: describeRename(c)}}
	}
	for i, h := range file.hunks {
		s := suspect{path: c.Path, file: file, number: i + 1}
		for _, o := range origins {
			if blame.InHunk(h, o.Added, o.Deleted) {
				s.made = cmp.Or(o.Checkpoint.Time, time.Now())
			}
		}
		suspects = append(suspects, s)
	}
	return suspects
}

func describeRename(c *Change) string {
	if c.Status != Renamed {
		return ""
	}
	return "rename from " + text.Quote(c.OldPath) + "\n"
}

func describeModeChange(c *Change) string {
	before, after := c.Before(), c.After()
	if !before.Exists() || !after.Exists() || before.Perm == after.Perm {
		return ""
	}
	return fmt.Sprintf("mode %o to %o\n", before.Perm, after.Perm)
}

// picksOf returns the picks that commit exactly these suspects.
func picksOf(suspects []suspect) (picks []Pick) {
	hunks := map[*suspectFile][]diff.Hunk{}
	for _, s := range suspects {
		if picks = append(picks, s.whole...); s.file != nil {
			hunks[s.file] = append(hunks[s.file], s.file.hunks[max(s.number-1, 0):s.number]...)
		}
	}
	for file, chosen := range hunks {
		pick := file.pick
		if len(chosen) < len(file.hunks) {
			var lines diff.Selection
			for _, h := range chosen {
				lines.Add(h)
			}
			pick.Part = &Part{Chosen: file.diff.Apply(lines), Remaining: file.diff.Without(lines)}
		}
		picks = append(picks, pick)
	}
	return picks
}

func (s suspect) culprit() Culprit {
	if s.number == 0 {
		return Culprit{Path: s.path, Patch: []byte(s.about)}
	}
	var patch bytes.Buffer
	h := s.file.hunks[s.number-1]
	_ = diff.WriteHunk(&patch, h, diff.PatchOptions{}) // A buffer takes every write.
	return Culprit{Path: s.path, Hunk: s.number, OldStart: h.OldStart, OldLines: h.OldLines, Patch: patch.Bytes()}
}
