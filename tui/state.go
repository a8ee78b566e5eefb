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

// reviewState is the user's work on a review, which is kept with the session between reviews.
type reviewState struct {
	picks        pickSet
	notes        []note
	drafts       drafts
	checkCommand string
	culprits     culprits
}

// savedState is the stored form of a reviewState. Its JSON keys must not change. Paths are stored as
// bytes, because a JSON string must be UTF-8.
type savedState struct {
	Version  int            `json:"version"`
	Changes  []savedChange  `json:"marks,omitempty"`
	Notes    []savedNote    `json:"notes,omitempty"`
	Check    string         `json:"check,omitempty"`
	Drafts   []savedDraft   `json:"drafts,omitempty"`
	Culprits []savedCulprit `json:"culprits,omitempty"`
}

type savedCulprit struct {
	Path        []byte `json:"path"`
	Fingerprint []byte `json:"fingerprint"`
	IsHunk      bool   `json:"hunk,omitempty"`
	OldStart    int    `json:"old_start,omitempty"`
	OldLines    int    `json:"old_lines,omitempty"`
}

// savedChange is the stored form of a changeState.
type savedChange struct {
	Path        []byte `json:"path"`
	Fingerprint []byte `json:"fingerprint"`
	Whole       bool   `json:"whole,omitempty"`
	Lines       []byte `json:"lines,omitempty"`
	Viewed      bool   `json:"viewed,omitempty"`
	Stale       bool   `json:"stale,omitempty"`
}

type savedNote struct {
	ID          string `json:"id,omitempty"`
	Path        []byte `json:"path"`
	Fingerprint []byte `json:"fingerprint"`
	Place       int32  `json:"place,omitempty"`
	Hunk        string `json:"hunk,omitempty"`
	Text        string `json:"text"`
}

type savedDraft struct {
	Path        []byte            `json:"path"`
	Fingerprint []byte            `json:"fingerprint"`
	Answers     []savedResolution `json:"answers"`
}

type savedResolution struct {
	Name string `json:"name,omitempty"`
	Text []byte `json:"text,omitempty"`
}

// A stateStore loads and saves the reviewState of one session.
type stateStore struct {
	session Session
	// stored is what the session is known to hold. Saving the same bytes again is skipped.
	stored []byte
	// writable is false if the stored state could not be loaded or is from a newer wouldbe. Such a
	// state may be valid, so it must not be overwritten.
	writable bool
}

// load reads the state and matches it to list. It also returns how many picks it dropped because
// their content has changed. Even with an error, the state is usable and holds all that was readable.
func (st *stateStore) load(list *listing) (state reviewState, dropped int, err error) {
	state = reviewState{picks: newPickSet(list), drafts: drafts{}, culprits: culprits{}}
	if st.stored, err = st.session.LoadState(); err != nil {
		return state, 0, err
	}
	st.writable = true
	if len(st.stored) == 0 {
		return state, 0, nil
	}
	var saved savedState
	err = json.Unmarshal(st.stored, &saved)
	if saved.Version > stateVersion {
		st.writable = false
		return state, 0, fmt.Errorf("their format is version %d, and this wouldbe reads version %d", saved.Version, stateVersion)
	}
	if err != nil || saved.Version != stateVersion {
		return state, 0, errors.New("they are damaged")
	}
	for _, s := range saved.Changes {
		restored := changeState{viewed: s.Viewed, stale: s.Stale}
		if s.Whole {
			restored.extent = wholly
		} else if s.Lines != nil {
			restored.pick = pick{partly, new(diff.Selection)}
			if linesErr := restored.lines.UnmarshalBinary(s.Lines); linesErr != nil {
				err = linesErr
				continue
			}
		}
		if state.picks.restore(string(s.Path), string(s.Fingerprint), restored) {
			dropped++
		}
	}
	for _, n := range saved.Notes {
		words := Note{ID: n.ID, Path: string(n.Path), Text: n.Text, Quote: n.Hunk}
		state.notes = append(state.notes, note{words, string(n.Fingerprint), n.Place})
	}
	for _, s := range saved.Drafts {
		d := draft{fingerprint: string(s.Fingerprint)}
		for _, a := range s.Answers {
			d.resolutions = append(d.resolutions, resolution{a.Name, a.Text})
		}
		state.drafts[string(s.Path)] = d
	}
	for _, s := range saved.Culprits {
		path := string(s.Path)
		state.culprits[path] = markedCulprits{string(s.Fingerprint), append(state.culprits[path].culprits, Culprit{path, s.IsHunk, s.OldStart, s.OldLines})}
	}
	state.checkCommand = saved.Check
	return state, dropped, err
}

// forgetStored makes the next save write the state even if it has not changed. A session that an
// undo has brought back may no longer hold what was loaded.
func (st *stateStore) forgetStored() { st.stored = nil }

// save stores the part of state that concerns changes which are still pending.
func (st *stateStore) save(state reviewState) error {
	if !st.writable {
		return nil
	}
	list, saved := state.picks.list, savedState{Version: stateVersion, Check: state.checkCommand}
	for i, cs := range state.picks.states {
		if cs == (changeState{}) {
			continue
		}
		c := &list.Changes[i]
		s := savedChange{Path: []byte(c.Path), Fingerprint: []byte(c.Fingerprint), Whole: cs.extent == wholly, Viewed: cs.viewed, Stale: cs.stale}
		if cs.lines != nil {
			var err error
			if s.Lines, err = cs.lines.MarshalBinary(); err != nil {
				return err
			}
		}
		saved.Changes = append(saved.Changes, s)
	}
	for _, n := range state.notes {
		if _, pending := list.byPath[n.Path]; pending {
			saved.Notes = append(saved.Notes, savedNote{n.ID, []byte(n.Path), []byte(n.fingerprint), n.place, n.Quote, n.Text})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(state.drafts)) {
		if i, pending := list.byPath[path]; pending && state.drafts.resolutionsOf(&list.Changes[i]) != nil {
			s := savedDraft{Path: []byte(path), Fingerprint: []byte(state.drafts[path].fingerprint)}
			for _, a := range state.drafts[path].resolutions {
				s.Answers = append(s.Answers, savedResolution{a.name, a.text})
			}
			saved.Drafts = append(saved.Drafts, s)
		}
	}
	for i := range list.Changes {
		for _, c := range state.culprits.of(&list.Changes[i]) {
			path, fingerprint := []byte(list.Changes[i].Path), []byte(list.Changes[i].Fingerprint)
			saved.Culprits = append(saved.Culprits, savedCulprit{path, fingerprint, c.IsHunk, c.OldStart, c.OldLines})
		}
	}
	data, err := json.Marshal(saved)
	if err == nil && !bytes.Equal(data, st.stored) {
		err = st.session.SaveState(data)
	}
	if err != nil {
		return fmt.Errorf("picks and notes were not saved: %w", err)
	}
	return nil
}
