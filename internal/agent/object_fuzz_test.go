package agent

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
)

func FuzzObjectKeepsItsMeaning(f *testing.F) {
	f.Add([]byte(`{"b": [1, 2e3], "a": {"<": null}, "b": "\u00e9"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		o, ok := parseObject(data)
		if !ok || len(data) == 0 {
			return
		}
		var want, got map[string]json.RawMessage
		if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &want); err != nil {
			t.Fatalf("%q was accepted: %v", data, err)
		}
		if err := json.Unmarshal(o.encode(), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q became %q, %v", data, o.encode(), err)
		}
	})
}
