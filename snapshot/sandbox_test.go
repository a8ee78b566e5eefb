package snapshot

import (
	"os"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	testenv.OwnMounts()
	os.Exit(m.Run())
}

// inTheSandbox mounts an area as a session does: at the workspace's path, inside a captured home.
func inTheSandbox(s *site) {
	if err := sandbox.Available(); err != nil {
		testenv.Missing(s.T, err.Error())
	}
	v := s.create("mkdir d; echo 1 >d/f; echo 1 >a")
	before, home := list(s.T, s.live(), s.root), s.root.Dir()
	rest := Place{Root: "/", Dir: scratch(s.T, "")}
	must(s.T, overlayBackend{}.Create(s.Context(), rest, nil))
	around, own := get(get(overlayBackend{}.Open(rest))(s.T).Mount())(s.T), get(v.area().Mount())(s.T)
	running := get(sandbox.Start(s.Context(), sandbox.Spec{
		Argv: []string{"sh", "-ec", "echo 2 >>a; mv d e; echo 1 >../beside; test ! -e /dev/zfs"},
		Env:  []string{"PATH=/usr/bin:/bin"}, Dir: string(s.root), Stderr: os.Stderr,
		Captures: []sandbox.Capture{
			{Path: string(home), Layers: around.Layers},
			{Path: string(s.root), Layers: own.Layers, Bind: string(own.Bind)},
		},
		Mask: []string{string(s.state), string(rest.Dir)},
		Warn: func(line string) { s.Log(line) },
	}))(s.T)
	if status := get(running.Wait())(s.T); status != 0 {
		s.Fatalf("exit status %d", status)
	}
	v.mustTouch("a", "d", "e", "e/f")
	list(s.T, s.live(), s.root).mustBe(s.T, "the real files", before)
	if get(tree.Live().Stat(home.Join("beside")))(s.T).Exists() {
		s.Fatal("a write beside the workspace is real")
	}
}
