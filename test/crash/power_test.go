//go:build faults

package crash_test

import (
	"errors"
	"os"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
)

func reboot(t *testing.T) { t.Setenv("WOULDBE_FAULT_BOOT", store.NewID()) }

// powerLoss cuts the power to disks. With journalled, another program's fsync first forces out the
// filesystem's journal, and with it every rename whose data has not been synced.
func powerLoss(journalled bool, disks ...*testenv.Disk) disaster {
	return disaster{
		before: func(w *world) {
			w.do("gc")
			for _, disk := range disks {
				testenv.Run(w.t, "sync", "--file-system", disk.Path)
			}
		},
		after: func(w *world) {
			for _, disk := range disks {
				if other := disk.Path + "/" + store.NewID(); journalled {
					must(w.t, errors.Join(os.WriteFile(other, []byte("x"), 0o600), store.Sync(other)))
				}
				disk.CutPower(w.t)
			}
			reboot(w.t)
		},
	}
}

func TestPowerLoss(t *testing.T) {
	for _, on := range []struct{ filesystem, backend string }{{"ext4", "overlay"}, {"xfs", "overlay"}, {"btrfs", "btrfs"}} {
		t.Run(on.filesystem, func(t *testing.T) {
			disk := testenv.Loop(t, on.filesystem, 1<<30)
			at := site{disk.Path, disk.Path, disk.Path, on.backend}
			t.Run("plain", func(t *testing.T) { throughout(t, some("commit", "undo", "roll back"), at, powerLoss(false, disk)) })
			t.Run("journalled", func(t *testing.T) { throughout(t, some("commit"), at, powerLoss(true, disk)) })
		})
	}
}

func TestPowerLossAcrossFilesystems(t *testing.T) {
	a, b := testenv.Loop(t, "ext4", 1<<30), testenv.Loop(t, "xfs", 1<<30)
	t.Run("home apart", func(t *testing.T) {
		throughout(t, some("commit"), site{a.Path, b.Path, a.Path, "overlay"}, powerLoss(false, a, b))
	})
	t.Run("workspace apart", func(t *testing.T) {
		throughout(t, some("commit"), site{b.Path, a.Path, a.Path, "overlay"}, powerLoss(false, a, b))
	})
}

// TestEverySyncIsNeeded shows that the tests above can fail.
func TestEverySyncIsNeeded(t *testing.T) {
	a, b := testenv.Loop(t, "ext4", 1<<30), testenv.Loop(t, "xfs", 1<<30)
	for _, sync := range []string{"staged", "applied"} {
		t.Setenv("WOULDBE_SKIP_SYNC", sync)
		w := scenarios()[0].stage(t, site{b.Path, b.Path, a.Path, "overlay"})
		d := powerLoss(true, a, b)
		if sync == "applied" {
			d = powerLoss(false, a, b)
		}
		d.before(w)
		w.interrupt("commit", "landed", "")
		landed := w.files()
		d.after(w)
		if w.look().files.Diff(landed) == "" {
			t.Errorf("without the sync %q, a power loss went unnoticed", sync)
		}
	}
}

// A power loss may take what the last command wrote, but not the session that it was written to.
func TestPowerLossSparesEarlierWork(t *testing.T) {
	for _, filesystem := range []string{"ext4", "xfs", "btrfs"} {
		disk := testenv.Loop(t, filesystem, 1<<30)
		for name, last := range map[string]func(*world){
			"run":        func(w *world) { w.run("s", "echo more >>text") },
			"checkpoint": func(w *world) { w.do("checkpoint") },
			"fork":       func(w *world) { w.do("fork") },
		} {
			for _, journalled := range []bool{false, true} {
				t.Run(filesystem+"/"+name, func(t *testing.T) {
					w, d := site{disk.Path, disk.Path, disk.Path, "overlay"}.world(t), powerLoss(journalled, disk)
					w.run("s", "echo precious >work")
					d.before(w)
					last(w)
					d.after(w)
					w.do("commit anyway")
					if got := w.files()["work"]; got.Data != "precious\n" {
						t.Fatalf("work is %v", got)
					}
				})
			}
		}
	}
}

func TestRebootBeforeSyncNeedsConsent(t *testing.T) {
	w := plainSite(t, "overlay").world(t)
	w.run("synced", "echo 1 >one")
	w.do("gc")
	w.run("s", "echo 2 >two")
	before := w.files()
	reboot(t)
	// Neither a sync nor a run after the reboot can bring back what it lost.
	for _, since := range []func(){func() {}, func() { w.do("gc") }, func() { w.run("s", "true"); w.do("gc", "fork") }} {
		since()
		if err := w.try("commit"); !errors.Is(err, session.ErrUnsynced) {
			t.Fatalf("commit: got %v, want a request for consent", err)
		}
	}
	if err := w.try("commit -s f"); !errors.Is(err, session.ErrUnsynced) {
		t.Fatalf("commit of a fork: got %v, want a request for consent", err)
	}
	if diff := w.files().Diff(before); diff != "" {
		t.Fatal(diff)
	}
	w.do("commit -s synced", "commit anyway")
	if files := w.files(); files["one"].Data+files["two"].Data != "1\n2\n" {
		t.Fatal(files.Diff(before))
	}
}
