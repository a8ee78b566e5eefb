package store

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryCutAndFlipIsNoticed(t *testing.T) {
	format, path := Format[string]{"test", 9}, filepath.Join(t.TempDir(), "file")
	const value = "not UTF-8: \xff"
	must(t, format.WriteDurably(path, value))
	if got, err := format.Read(path); got != value || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
	whole, err := os.ReadFile(path)
	must(t, err)
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1
		for _, data := range [][]byte{whole[:i], flipped} {
			must(t, os.WriteFile(path, data, 0o600))
			if _, err := format.Read(path); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), path) {
				t.Fatalf("%q: got %v", data, err)
			}
		}
	}
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, Format[int]{"test", 2}.Write(path, 1))
	if _, err := (Format[int]{"test", 1}).Read(path); err == nil || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "test format 2") {
		t.Fatalf("got %v", err)
	}
}

func readAll(t *testing.T, path string) (values []int) {
	t.Helper()
	must(t, Format[int]{"test", 1}.Log(path).Read(func(v int) { values = append(values, v) }))
	return values
}

func TestLogGoesOnAfterATornAppend(t *testing.T) {
	format, path := Format[int]{"test", 1}, filepath.Join(t.TempDir(), "log")
	log := format.Log(path)
	must(t, log.Append(1))
	first := log.Size()
	must(t, log.Append(2))
	whole, err := os.ReadFile(path)
	must(t, err)
	for cut := range whole {
		must(t, os.WriteFile(path, whole[:cut], 0o600))
		must(t, format.Log(path).Append(3))
		want := []int{3}
		if int64(cut) >= first {
			want = []int{1, 3}
		}
		if got := readAll(t, path); !slices.Equal(got, want) {
			t.Fatalf("cut at %d: got %v, want %v", cut, got, want)
		}
	}
}

func TestConcurrentAppendsAreAllKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			log := Format[int]{"test", 1}.Log(path)
			for i := range 50 {
				if err := log.Append(50*w + i); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if got := slices.Compact(slices.Sorted(slices.Values(readAll(t, path)))); len(got) != 200 {
		t.Fatalf("%d of 200 values are there", len(got))
	}
}
