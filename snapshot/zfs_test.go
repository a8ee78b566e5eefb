//go:build zfsvm

package snapshot

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// These tests run in the guest of test/vm/run, whose user may snapshot this dataset.
const (
	scratchDataset = "tank/scratch"
	scratchMount   = "/" + scratchDataset
)

func everythingInThePool(t *testing.T) string {
	return testenv.Run(t, "zfs", "list", "-H", "-t", "all", "-o", "name")
}

// zfsSite also requires that the test leaves the pool as it found it.
func zfsSite(t *testing.T) *site {
	before := everythingInThePool(t)
	s := plainSite(t, ZFS, scratchMount)
	s.state = scratch(t, "")
	t.Cleanup(func() {
		if after := everythingInThePool(t); after != before {
			t.Errorf("the pool held\n%sand now holds\n%s", before, after)
		}
	})
	return s
}

func TestZFSConforms(t *testing.T) { conform(t, zfsSite) }

func TestCopyConformsOnZFS(t *testing.T) {
	conform(t, func(t *testing.T) *site { return plainSite(t, Copy, scratchMount) })
}

func TestZFSWholeDataset(t *testing.T) {
	testenv.NeedRoot(t)
	sh(t, "/", "zfs create -o snapdir=visible 'tank/a b'; zfs allow -u tester snapshot,destroy,mount 'tank/a b'; chown tester: '/tank/a b'")
	t.Cleanup(func() { sh(t, "/", "zfs destroy 'tank/a b'") })
	rerunAsUser(t, "TestZFSTop", "/tank/a b")
	testTop(t, "/tank/a b")
}

func TestZFSTop(t *testing.T) {
	if disk := os.Getenv(diskVariable); disk != "" {
		testTop(t, tree.Path(disk))
	} else if got := Choose(scratchMount); got != ZFS {
		t.Fatalf("auto takes %s", got)
	}
}

func testTop(t *testing.T, top tree.Path) {
	s := &site{t, ZFS, top, scratch(t, "")}
	v := s.create("mkdir -p d; echo 1 >d/a; echo 1 >d/b")
	v.mustTouch()
	v.run("echo 2 >d/a")
	v.mustTouch("d/a")
	s.create("").mustTouch() // now with a snapshot mounted inside the workspace
}

func TestZFSDelegation(t *testing.T) {
	if disk := os.Getenv(diskVariable); disk != "" {
		err := zfsBackend{}.Check(tree.Path(disk))
		if want := os.Getenv("ALLOWED") != ""; (err == nil) != want || (Choose(tree.Path(disk)) == ZFS) != want {
			t.Fatalf("allowed: %t, but got %v", want, err)
		} else if err == nil {
			(&site{t, ZFS, tree.Path(disk), scratch(t, "")}).create("")
		} else if !strings.Contains(hint.Of(err), "zfs allow -u tester snapshot,destroy,mount 'tank/p/c'") {
			t.Fatalf("the hint is %q", hint.Of(err))
		}
		return
	}
	testenv.NeedRoot(t)
	for grant, allowed := range map[string]string{
		"true":                                                  "",
		"zfs allow tester snapshot tank/p/c":                    "",
		"zfs allow -l tester $all tank/p/c":                     "",
		"zfs allow -dg tester $all tank/p":                      "yes",
		"zfs allow -s @s $all tank/p; zfs allow -e @s tank/p/c": "yes",
	} {
		sh(t, "/", "zfs create -p tank/p/c; all=snapshot,destroy,mount; "+grant)
		t.Setenv("ALLOWED", allowed)
		rerunAsUser(t, t.Name(), "/tank/p/c")
		sh(t, "/", "zfs destroy tank/p/c; zfs destroy tank/p")
	}
}

func TestZFSStateOnThePool(t *testing.T) {
	s := zfsSite(t)
	if os.Geteuid() != 0 {
		s.state = scratch(t, scratchMount)
		refused(t, s.backend().Create(t.Context(), s.place(), nil), "OpenZFS 2.1")
		return
	}
	stateInTheRoot(s)
}

func TestZFSLeaksNothingAfterACrash(t *testing.T) {
	s := zfsSite(t)
	get(newClaim(s.place().Dir, scratchDataset+"@"))(t)
	get(takeSnapshot(s.place().Dir, scratchDataset))(t)
	v := s.create("echo 1 >a")
	must(t, shareClaims(v.at.Dir, s.place().Dir))
	if os.Geteuid() == 0 {
		dir := s.place().Dir
		get(makeClone(dir, get(takeSnapshot(dir, scratchDataset))(t), scratchDataset))(t)
		testenv.Run(t, "umount", string(get(v.area().Mount())(t).Bind.Dir().Dir())) // as a restart does
	}
	v.mustTouch()
}

func TestZFSForksDestroyedAtOnce(t *testing.T) {
	s := zfsSite(t)
	v := s.create("echo 1 >a")
	var all sync.WaitGroup
	for _, v := range []view{v, v.fork(false), v.fork(false).fork(false)} {
		all.Go(func() {
			if err := s.backend().Destroy(v.at); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

func TestZFSDestroysNothingOfOthers(t *testing.T) {
	testenv.NeedRoot(t)
	s := zfsSite(t)
	v := s.create("echo 1 >a")
	theirs := get(readRecord(v.at.Dir))(t).Clone + "@backup"
	testenv.Run(t, "zfs", "snapshot", theirs)
	refused(t, s.backend().Destroy(v.at), "has children")
	testenv.Run(t, "zfs", "destroy", theirs)

	for _, name := range []string{"tank/plain", "tank/" + zfsPrefix + strings.Repeat("A", tokenSize)} {
		testenv.Run(t, "zfs", "create", name)
		at := s.place()
		sh(t, at.Dir, fmt.Sprintf("mkdir claims; printf %s >claims/000000", name))
		if err := s.backend().Destroy(at); err == nil {
			t.Errorf("%s was taken for ours", name)
		}
		sh(t, at.Dir, "rm claims/*; zfs destroy "+name)
	}
}

func TestZFSInAPrivateNamespace(t *testing.T) {
	if os.Getenv(diskVariable) != "" {
		if os.Geteuid() != 0 {
			refused(t, zfsBackend{}.Check(scratchMount), "mount namespace")
			return
		}
		zfsSite(t).create("echo 1 >a").mustTouch()
		rerunAsUser(t, t.Name(), scratchMount)
		return
	}
	testenv.NeedRoot(t)
	cmd := rerun(get(os.Executable())(t), t.Name(), diskVariable+"="+scratchMount)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestZFSChildDatasetIsRefused(t *testing.T) {
	testenv.NeedRoot(t)
	refused(t, zfsBackend{}.Check("/tank"), "mounted inside the workspace")
}
