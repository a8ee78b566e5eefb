package session

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A suspect is the least that a bisect adds or leaves out: a hunk, a change without hunks, or a group of changes.
type suspect struct {
	path string
	// whole has the picks of a suspect that is no hunk.
	whole []Pick
	// file is nil unless the suspect is a hunk. number counts from 1.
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

// suspectsOf splits a session's changes, or those of them that are picked. own has the session's work, in the order in
// which it was made. background has the repositories, and a group for each directory of noise.
func suspectsOf(ctx context.Context, s *Session, picks []Pick) (own, background []suspect, err error) {
	r, err := s.Review(ctx)
	if err != nil {
		return nil, nil, err
	}
	picked := map[string]*Pick{}
	for i := range picks {
		picked[picks[i].Path] = &picks[i]
	}
	blame, groups := BlameOf(s), map[string]int{}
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
			background[i].whole = append(background[i].whole, pick)
		case c.Fold != "" || c.Scratch || c.IsRepository():
			groups[group], background = len(background), append(background, suspect{path: group, whole: []Pick{pick}})
		default:
			origins, err := blame.Origins(ctx, c)
			if err != nil {
				return nil, nil, err
			}
			own = append(own, splitChange(c, pick, origins)...)
		}
	}
	slices.SortStableFunc(own, func(a, b suspect) int { return a.made.Compare(b.made) })
	return own, background, nil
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
	if len(file.hunks) == 0 {
		return []suspect{{path: c.Path, whole: []Pick{pick}}}
	}
	for i, h := range file.hunks {
		s := suspect{path: c.Path, file: file, number: i + 1}
		for _, o := range origins {
			if o.Made(h) {
				s.made = cmp.Or(o.Checkpoint.Time, time.Now())
			}
		}
		suspects = append(suspects, s)
	}
	return suspects
}

// picksOf returns the picks that commit exactly these suspects.
func picksOf(suspects []suspect) (picks []Pick) {
	hunks := map[*suspectFile][]diff.Hunk{}
	for _, s := range suspects {
		if picks = append(picks, s.whole...); s.file != nil {
			hunks[s.file] = append(hunks[s.file], s.file.hunks[s.number-1])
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
	if s.file == nil {
		return Culprit{Path: s.path}
	}
	var patch bytes.Buffer
	h := s.file.hunks[s.number-1]
	_ = diff.WriteHunk(&patch, h, diff.PatchOptions{}) // A buffer takes every write.
	return Culprit{Path: s.path, Hunk: s.number, OldStart: h.OldStart, OldLines: h.OldLines, Patch: patch.Bytes()}
}
