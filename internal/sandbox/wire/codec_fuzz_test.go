package wire

import (
	"reflect"
	"testing"
)

func FuzzDecode(f *testing.F) {
	f.Add(encode(nil, reflect.ValueOf(Message{Op: Setup, Text: "text", Plan: []Mount{{Path: "/a"}}})))
	f.Fuzz(func(t *testing.T, data []byte) {
		var m, again Message
		if _, err := decode(data, reflect.ValueOf(&m).Elem()); err != nil {
			return
		}
		if _, err := decode(encode(nil, reflect.ValueOf(m)), reflect.ValueOf(&again).Elem()); err != nil || !reflect.DeepEqual(again, m) {
			t.Fatalf("%+v came back as %+v, %v", m, again, err)
		}
	})
}
