package activity

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestRunsAddUp(t *testing.T) {
	file := filepath.Join(t.TempDir(), "activity")
	for _, traced := range []bool{true, false} {
		r := NewRecorder(file, traced, true)
		r.Host("b.test:443", true)
		r.Host("b.test:443", true)
		r.Host("a.test:80", false)
		r.Path(Ran, "/bin/sh")
		r.Path(WasRead, "/z\xff")
		r.Path(WasRead, "/bin/sh")
		if own, err := r.Close(); err != nil || !reflect.DeepEqual(own, []Host{{"a.test:80", 0, 1}, {"b.test:443", 2, 0}}) {
			t.Fatal(own, err)
		}
	}
	want := Record{
		Hosts:    []Host{{"a.test:80", 0, 2}, {"b.test:443", 4, 0}},
		Programs: []string{"/bin/sh"}, Files: []string{"/bin/sh", "/z\xff"}, Traced: true, Proxied: true,
	}
	if got, err := Read(file); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNewHostIsOnDiskAtOnce(t *testing.T) {
	file := filepath.Join(t.TempDir(), "activity")
	NewRecorder(file, false, true).Host("a.test:80", false)
	if got, err := Read(file); err != nil || len(got.Hosts) != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFailedWriteIsReported(t *testing.T) {
	if _, err := NewRecorder(filepath.Join(t.TempDir(), "no", "dir"), true, false).Close(); err == nil {
		t.Error("no error")
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "activity")
	if err := os.WriteFile(file, []byte("wouldbe activity 2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(file); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Error(err)
	}
}
