package gitrepo

import (
	"reflect"
	"testing"
)

// A session writes its own index, so any bytes must either be refused or survive being written again.
func FuzzParseIndex(f *testing.F) {
	entry := indexEntry{path: "dir/file", fileVersion: fileVersion{0o100644, formatSHA1.nameOf("blob", nil)}}
	f.Add(encodeIndex([]indexEntry{entry}, formatSHA1))
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := parseIndex(data, formatSHA1)
		if err != nil {
			return
		}
		again, err := parseIndex(encodeIndex(entries, formatSHA1), formatSHA1)
		if err != nil || !reflect.DeepEqual(again, entries) {
			t.Fatalf("%+v came back as %+v, %v", entries, again, err)
		}
	})
}
