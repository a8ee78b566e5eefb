package session_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/bundle"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestImportRefusesPathsOfOurOwn(t *testing.T) {
	home := testenv.Dir(t)
	t.Setenv("HOME", home)
	t.Setenv("WOULDBE_NO_JANITOR", "1")
	if err := os.Mkdir(filepath.Join(home, "ws"), 0o755); err != nil {
		t.Fatal(err)
	}
	w, err := session.Open(t.Context(), session.Options{Dir: filepath.Join(home, "ws"), State: filepath.Join(home, "state")})
	if err != nil {
		t.Fatal(err)
	}
	dir := tree.Node{Entry: tree.Entry{Kind: tree.Directory, Perm: 0o700}}
	file := dir.WithBytes([]byte("x"))
	for want, entries := range map[string][]bundle.Item{
		"own state":        {{Place: bundle.Home, Path: "/state", Head: dir, Context: true}, {Place: bundle.Home, Path: "/state/planted", Head: file}},
		"would go with it": {{Place: bundle.Home, Path: "/ws", Base: dir}},
		"two of its paths": {{Path: "/a", Head: file}, {Place: bundle.Home, Path: "/ws", Head: dir, Context: true}, {Place: bundle.Home, Path: "/ws/a", Head: file}},
	} {
		var buf bytes.Buffer
		if err := bundle.Write(t.Context(), &buf, bundle.Header{}, entries, func(_, _ int64) {}); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Import(t.Context(), &buf, session.CreateOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if names, err := w.Names(); err != nil || len(names) > 0 {
			t.Errorf("it left the sessions %q: %v", names, err)
		}
	}
}
