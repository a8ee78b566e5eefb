package risk

import (
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestPlace(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", "/conf")
	j := New("/home/u/ws", "/home/u")
	for path, want := range map[tree.Path]string{
		"/home/u/.bashrc":                         "shell starts",
		"/home/u/.ssh/authorized_keys":            "ssh",
		"/conf/systemd/user/x.service":            "systemd",
		"/etc/cron.d/job":                         "cron",
		"/home/u/ws/sub/.github/workflows/ci.yml": "CI",
		"/home/u/.claude/settings.json":           "agent",
		"/home/u/ws/.wouldbe.toml":                "wouldbe",
		"/home/u/ws/.bashrc":                      "",
		"/home/u/ws/my.github/workflows/ci.yml":   "",
		"/home/u/ws/settings.json":                "",
	} {
		if got := j.Place(path); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestEntry(t *testing.T) {
	j := New("/home/u/ws", "/home/u")
	for _, c := range []struct {
		path  tree.Path
		after tree.Entry
		want  string
	}{
		{"/home/u/.local/bin/ls", tree.Entry{Kind: tree.File, Perm: 0o755}, "a new program on PATH"},
		{"/home/u/.local/bin/notes", tree.Entry{Kind: tree.File, Perm: 0o644}, ""},
		{"/home/u/ws/d/link", tree.Entry{Kind: tree.Symlink, Target: "../a"}, ""},
		{"/home/u/ws/d/link", tree.Entry{Kind: tree.Symlink, Target: "../../ws2"}, "a symlink that leaves the workspace"},
		{"/home/u/ws/big", tree.Entry{Kind: tree.File, Size: Large}, "very large: 104.9 MB"},
	} {
		if got := strings.Join(j.Entry(c.path, tree.Entry{}, c.after, false), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
}
