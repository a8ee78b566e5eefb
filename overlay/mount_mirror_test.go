package overlay_test

import (
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/overlay"
)

func layersMadeBy(t *testing.T, script string) *overlay.Layers {
	top := testenv.Dir(t)
	testenv.Run(t, "env", "-C", top, "sh", "-ec", "mkdir real upper sealed; "+script)
	return &overlay.Layers{Root: top + "/real", Lower: top + "/real", Sealed: []string{top + "/sealed"}, Upper: top + "/upper"}
}

func TestMountpointAt(t *testing.T) {
	l := layersMadeBy(t, "mkdir -p upper/opaque/kept sealed/opaque/kept sealed/opaque/lost sealed/old/dir; touch upper/file")
	if err := unix.Setxattr(l.Upper+"/opaque", "user.overlay.opaque", []byte("y"), 0); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]overlay.Mountpoint{
		"untouched":   {},
		"file/below":  {Covered: true},
		"opaque/kept": {Covered: true, Dir: true},
		"opaque/lost": {Covered: true},
		"old/dir":     {Dir: true, Sealed: []string{l.Sealed[0] + "/old/dir"}},
	} {
		got, err := l.MountpointAt(filepath.Join(l.Root, name))
		if err != nil || got.Covered != want.Covered || got.Dir != want.Dir || !slices.Equal(got.Sealed, want.Sealed) {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, want)
		}
	}
}

func TestMirrorDirLooksLikeWhatItStandsFor(t *testing.T) {
	l := layersMadeBy(t, "mkdir -p real/a/b sealed/a; chmod 1777 real/a/b; chmod 555 sealed/a; touch -d @1000 sealed/a real/a/b")
	if err := unix.Setxattr(l.Root+"/a/b", "user.mark", []byte("kept"), 0); err != nil {
		t.Fatal(err)
	}
	if err := l.MirrorDir(l.Root + "/a/b"); err != nil {
		t.Fatal(err)
	}
	if got := testenv.Run(t, "stat", "-c", "%a %Y", l.Upper+"/a", l.Upper+"/a/b"); got != "555 1000\n1777 1000\n" {
		t.Errorf("got %q", got)
	}
	if _, err := unix.Getxattr(l.Upper+"/a/b", "user.mark", nil); err != nil {
		t.Error(err)
	}
}
