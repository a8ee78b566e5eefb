package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// versioned is embedded in every object that --json prints.
type versioned struct {
	Version jsonVersion `json:"version"`
}

type jsonVersion struct{}

func (jsonVersion) MarshalJSON() ([]byte, error) { return json.Marshal(1) }

func (versioned) report() {}

type report interface{ report() }

func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print one JSON object")
}

// printJSON also escapes the characters that JSON allows and a terminal would act on.
func (a *app) printJSON(r report) error {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(r); err != nil {
		return err
	}
	for data := buf.Bytes(); ; {
		i := bytes.IndexFunc(data, func(r rune) bool { return r >= 0x7f && text.Unsafe(r) })
		if i < 0 {
			_, err := a.stdout.Write(data)
			return err
		}
		r, size := utf8.DecodeRune(data[i:])
		safe := data[:i:i]
		for _, unit := range utf16.Encode([]rune{r}) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
		if _, err := a.stdout.Write(safe); err != nil {
			return err
		}
		data = data[i+size:]
	}
}

type pathJSON struct {
	Path string `json:"path"`
	// Exact is there when Path is not UTF-8, and so has lost bytes.
	Exact []byte `json:"path_base64,omitempty"`
}

func pathOf(path string) pathJSON { return pathJSON{path, exact(path)} }

func exact(s string) []byte {
	if utf8.ValidString(s) {
		return nil
	}
	return []byte(s)
}

type conflictJSON struct {
	pathJSON
	Reason string `json:"reason"`
}

func conflictsJSON(conflicts []session.Conflict) []conflictJSON {
	list := make([]conflictJSON, len(conflicts))
	for i, c := range conflicts {
		list[i] = conflictJSON{pathOf(c.Path), c.Reason}
	}
	return list
}

type changeJSON struct {
	pathJSON
	OldPath  string         `json:"old_path,omitempty"`
	OldExact []byte         `json:"old_path_base64,omitempty"`
	Status   session.Status `json:"status"`
	Conflict bool           `json:"conflict"`
	Reason   string         `json:"conflict_reason,omitempty"`
	Flags    []string       `json:"flags"`
	Section  string         `json:"section"`
	Scratch  bool           `json:"scratch"`
	Fold     string         `json:"fold,omitempty"`
	Before   *entryJSON     `json:"before,omitempty"`
	After    *entryJSON     `json:"after,omitempty"`
	Summary  []string       `json:"summary,omitempty"`
}

type entryJSON struct {
	Type   string `json:"type"`
	Mode   string `json:"mode"`
	Size   int64  `json:"size"`
	Target string `json:"target,omitempty"`
}

func entryOf(n tree.Node) *entryJSON {
	if !n.Exists() {
		return nil
	}
	return &entryJSON{n.Kind.String(), fmt.Sprintf("%04o", n.Perm), n.Size, n.Target}
}

// changesJSON lists files and repositories apart.
type changesJSON struct {
	Changes      []changeJSON `json:"changes"`
	Repositories []changeJSON `json:"repositories"`
}

func changesOf(changes []*session.Change) changesJSON {
	all := changesJSON{make([]changeJSON, 0, len(changes)), []changeJSON{}}
	for _, c := range changes {
		j := changeJSON{
			pathOf(c.Path), c.OldPath, exact(c.OldPath), c.Status, c.Conflict != "", c.Conflict, orEmpty(c.Flags),
			c.Section.String(), c.Scratch, c.Fold, entryOf(c.Before()), entryOf(c.After()), c.Summary(),
		}
		if c.IsRepository() {
			all.Repositories = append(all.Repositories, j)
		} else {
			all.Changes = append(all.Changes, j)
		}
	}
	return all
}

// orEmpty makes a nil list print as [] and not as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
