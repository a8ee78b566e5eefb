package tui

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// stateVersion must change if package diff ever matches lines differently, since picks name lines.
const stateVersion = 1

// savedState is what outlasts the screen. Names are bytes, because JSON strings must be UTF-8.
type savedState struct {
	Version int          `json:"version"`
	Marks   []savedMark  `json:"marks,omitempty"`
	Notes   []savedNote  `json:"notes,omitempty"`
	Check   string       `json:"check,omitempty"`
	Drafts  []savedDraft `json:"drafts,omitempty"`
}

type savedDraft struct {
	Path        []byte        `json:"path"`
	Fingerprint []byte        `json:"fingerprint"`
	Answers     []savedAnswer `json:"answers"`
}

type savedAnswer struct {
	Name string `json:"name,omitempty"`
	Text []byte `json:"text,omitempty"`
}

type savedMark struct {
	Path        []byte `json:"path"`
	Fingerprint []byte `json:"fingerprint"`
	Whole       bool   `json:"whole,omitempty"`
	Lines       []byte `json:"lines,omitempty"`
	Viewed      bool   `json:"viewed,omitempty"`
	Stale       bool   `json:"stale,omitempty"`
}

type savedNote struct {
	Path        []byte `json:"path"`
	Fingerprint []byte `json:"fingerprint"`
	Place       int32  `json:"place,omitempty"`
	Hunk        string `json:"hunk,omitempty"`
	Text        string `json:"text"`
}

// restored is a saved state, matched to a listing.
type restored struct {
	raw     []byte
	marks   []mark
	notes   []note
	drafts  map[string]draft
	check   string
	dropped int
	// foreign means that it could not be read, for a reason that must keep it from being overwritten.
	foreign bool
	err     error
}

func loadState(s Session, list *listing) restored {
	out := restored{marks: make([]mark, len(list.Changes)), drafts: map[string]draft{}}
	if out.raw, out.err = s.LoadState(); out.err != nil || len(out.raw) == 0 {
		out.foreign = out.err != nil
		return out
	}
	var saved savedState
	err := json.Unmarshal(out.raw, &saved)
	if out.foreign = saved.Version > stateVersion; out.foreign {
		out.err = fmt.Errorf("their format is version %d, and this wouldbe reads version %d", saved.Version, stateVersion)
		return out
	}
	if err != nil || saved.Version != stateVersion {
		out.err = errors.New("they are damaged")
		return out
	}
	for _, s := range saved.Marks {
		m := mark{viewed: s.Viewed, stale: s.Stale}
		if s.Whole {
			m.state = wholly
		} else if s.Lines != nil {
			m.state, m.lines = partly, new(diff.Selection)
			if err := m.lines.UnmarshalBinary(s.Lines); err != nil {
				out.err = err
				continue
			}
		}
		if list.restore(out.marks, string(s.Path), string(s.Fingerprint), m) {
			out.dropped++
		}
	}
	for _, n := range saved.Notes {
		out.notes = append(out.notes, note{string(n.Path), string(n.Fingerprint), n.Place, n.Hunk, n.Text})
	}
	for _, s := range saved.Drafts {
		d := draft{fingerprint: string(s.Fingerprint)}
		for _, a := range s.Answers {
			d.answers = append(d.answers, answer{a.Name, a.Text})
		}
		out.drafts[string(s.Path)] = d
	}
	out.check = saved.Check
	return out
}

func (r *review) save() error {
	if !r.saves || r.ended {
		return nil
	}
	r.markViewed()
	saved := savedState{Version: stateVersion, Check: r.checkCommand}
	for i, m := range r.marks {
		if m == (mark{}) {
			continue
		}
		c := &r.list.Changes[i]
		s := savedMark{Path: []byte(c.Path), Fingerprint: []byte(c.Fingerprint), Whole: m.state == wholly, Viewed: m.viewed, Stale: m.stale}
		if m.lines != nil {
			var err error
			if s.Lines, err = m.lines.MarshalBinary(); err != nil {
				return err
			}
		}
		saved.Marks = append(saved.Marks, s)
	}
	for _, n := range r.notes {
		if _, pending := r.list.byPath[n.path]; pending {
			saved.Notes = append(saved.Notes, savedNote{[]byte(n.path), []byte(n.fingerprint), n.place, n.hunk, n.text})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(r.drafts)) {
		if i, pending := r.list.byPath[path]; pending && r.answersTo(&r.list.Changes[i]) != nil {
			s := savedDraft{Path: []byte(path), Fingerprint: []byte(r.drafts[path].fingerprint)}
			for _, a := range r.drafts[path].answers {
				s.Answers = append(s.Answers, savedAnswer{a.name, a.text})
			}
			saved.Drafts = append(saved.Drafts, s)
		}
	}
	data, err := json.Marshal(saved)
	if err == nil && !bytes.Equal(data, r.saved) {
		err = r.session.SaveState(data)
	}
	if err != nil {
		return fmt.Errorf("picks and notes were not saved: %w", err)
	}
	return nil
}
