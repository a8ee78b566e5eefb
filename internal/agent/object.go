package agent

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// An object is a JSON object that keeps the order of its keys and the spelling of its values.
type object struct {
	keys   []string
	values map[string]json.RawMessage
}

// parseObject parses a JSON object. Empty data counts as the empty object.
func parseObject(data []byte) (object, bool) {
	o := object{values: map[string]json.RawMessage{}}
	if len(data) == 0 {
		return o, true
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	dec := json.NewDecoder(bytes.NewReader(data))
	if first, err := dec.Token(); err != nil || first != json.Delim('{') || !json.Valid(data) {
		return o, false
	}
	for dec.More() {
		token, err := dec.Token()
		key, isKey := token.(string)
		var value json.RawMessage
		if err != nil || !isKey || dec.Decode(&value) != nil {
			return o, false
		}
		o.set(key, value)
	}
	return o, true
}

// set removes the key if value is nil.
func (o *object) set(key string, value json.RawMessage) {
	if _, listed := o.values[key]; !listed {
		o.keys = append(o.keys, key)
	}
	o.values[key] = value
}

func (o object) encode() json.RawMessage {
	buf := bytes.NewBufferString("{")
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	for _, key := range o.keys {
		if o.values[key] == nil {
			continue
		}
		if buf.Len() > 1 {
			buf.WriteByte(',')
		}
		_ = enc.Encode(key) // Any string can be encoded.
		buf.WriteByte(':')
		buf.Write(o.values[key])
	}
	return append(buf.Bytes(), '}')
}

// keysOf lists the keys of all the objects, each once.
func keysOf(objects ...object) (keys []string) {
	listed := map[string]bool{}
	for _, o := range objects {
		for _, key := range o.keys {
			if !listed[key] {
				listed[key], keys = true, append(keys, key)
			}
		}
	}
	return keys
}

func compact(value []byte) string {
	var buf bytes.Buffer
	if json.Compact(&buf, bytes.TrimPrefix(value, []byte("\ufeff"))) != nil {
		return string(value)
	}
	return buf.String()
}

func sameValue(a, b json.RawMessage) bool { return bytes.Equal(a, b) || compact(a) == compact(b) }

// sameSetting is like sameValue, except that the empty values which an agent fills in as defaults count as unset.
func sameSetting(a, b json.RawMessage) bool {
	unset := func(v json.RawMessage) bool {
		return slices.Contains([]string{"", "null", "false", "[]", "{}", `""`}, compact(v))
	}
	return sameValue(a, b) || (unset(a) && unset(b))
}

// formatLike returns value as a file with the indentation, BOM and line endings of the file like. If like
// already holds that value, it returns like unchanged.
func formatLike(value json.RawMessage, like []byte) []byte {
	if sameValue(value, like) {
		return like
	}
	indent := "  "
	if _, second, ok := strings.Cut(string(like[:min(len(like), 80)]), "\n"); ok && strings.HasPrefix(strings.TrimLeft(second, " \t"), `"`) {
		indent, _, _ = strings.Cut(second, `"`)
	}
	var buf bytes.Buffer
	if bytes.HasPrefix(like, []byte("\ufeff")) {
		buf.WriteString("\ufeff")
	}
	if json.Indent(&buf, value, "", indent) != nil {
		return like // This cannot happen: value is made of valid parts.
	}
	if bytes.HasSuffix(like, []byte("\n")) {
		buf.WriteByte('\n')
	}
	if bytes.Contains(like, []byte("\r\n")) {
		return bytes.ReplaceAll(buf.Bytes(), []byte("\n"), []byte("\r\n"))
	}
	return buf.Bytes()
}
