package main

import "os"

// btrfsRaces compares a run on a snapshot with running directly. They need $WOULDBE_BENCH_BTRFS, which names a
// directory of yours on btrfs.
func btrfsRaces() []race {
	const (
		enter = `cd "$WOULDBE_BENCH_BTRFS/go"; `
		setUp = `tar -cf "$B/go.tar" --exclude .git .; cd "$WOULDBE_BENCH_BTRFS"
			test -d go || { btrfs subvolume create go; cp -a "$B/trees/go/." go; }; cd go; git status >/dev/null; sync`
	)
	if os.Getenv("WOULDBE_BENCH_BTRFS") == "" {
		return nil
	}
	direct := func(name, script string) race {
		return race{name: "btrfs: " + name, tree: goTree, needs: "btrfs", setUp: setUp, rounds: 5, runners: []runner{
			{command: []string{"sh", "-c", enter + `wouldbe run -n -s s --backend btrfs -- sh -c "$0"`, script}, after: enter + reset},
			{name: "directly", command: []string{"sh", "-c", enter + script}, after: enter + "rm -rf out; sync"},
		}}
	}
	return []race{
		direct("true", "true"),
		direct("grep -r", "grep -r --exclude-dir .git -c needle . >/dev/null"),
		direct("untar the Go source tree", `mkdir out; tar -xf "$B/go.tar" -C out`),
	}
}
