// Package report turns what the package session returns into what is shown: the objects that --json
// prints, and the rows of a summary that is folded to fit a screen. It knows nothing of flags, colours
// or terminals. docs/json.md describes the objects, whose keys must stay as they were released.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// An Object is what one verb prints with --json.
type Object interface{ isObject() }

// versioned is embedded in every Object, and gives it the key "version".
type versioned struct {
	Version schemaVersion `json:"version"`
}

func (versioned) isObject() {}

// schemaVersion always prints as the current version, so that no Object can forget to set it.
type schemaVersion struct{}

func (schemaVersion) MarshalJSON() ([]byte, error) { return json.Marshal(1) }

// WriteJSON writes an object on one line. It also escapes the characters that JSON allows but a
// terminal would act on.
func WriteJSON(w io.Writer, object Object) error {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(object); err != nil {
		return err
	}
	for data := buf.Bytes(); ; {
		i := bytes.IndexFunc(data, func(r rune) bool { return r >= 0x7f && text.Unsafe(r) })
		if i < 0 {
			_, err := w.Write(data)
			return err
		}
		r, size := utf8.DecodeRune(data[i:])
		safe := data[:i:i]
		for _, unit := range utf16.Encode([]rune{r}) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
		if _, err := w.Write(safe); err != nil {
			return err
		}
		data = data[i+size:]
	}
}

type pathJSON struct {
	Path string `json:"path"`
	// Exact holds the bytes of a path that is not UTF-8, since the JSON string loses some of them.
	Exact []byte `json:"path_base64,omitempty"`
}

func pathOf(path string) pathJSON { return pathJSON{path, bytesUnlessUTF8(path)} }

func bytesUnlessUTF8(s string) []byte {
	if utf8.ValidString(s) {
		return nil
	}
	return []byte(s)
}

// orEmpty makes a nil list print as [] and not as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// convertAll converts each element of a list. The result is never nil, so it never prints as null.
func convertAll[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}
