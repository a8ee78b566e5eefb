package main

import (
	"slices"
	"strings"
)

const (
	// appendAll appends a line to each file in a list.
	appendAll = `while read -r f; do echo "// more" >>"$f"; done <"$B/list"`
	listFiles = `git ls-files | head -n 10000 >"$B/list"`
	// editBoth makes the same 10,000 edits in the session s and in a second checkout.
	editBoth = listFiles + `; rm -rf "$B/twin"; cp -a . "$B/twin"; (cd "$B/twin"; git status >/dev/null; ` + appendAll + `)
		wouldbe run -n -s s -- sh -c '` + appendAll + `'; wouldbe gc`
	freshLayer = `chmod -R u+rwx "$B/layer" 2>/dev/null || true; rm -rf "$B/layer"; mkdir -p "$B/layer/upper" "$B/layer/work"`
)

func words(s string) []string { return strings.Fields(s) }

func races(top string) []race {
	return slices.Concat(startRaces(top), frozenRaces(top), insideRaces(top), reviewRaces(top), commitRaces(), growthRaces(top), btrfsRaces())
}

// bwrap runs a command with the workspace on an overlay, and with its own /dev, /proc and /tmp.
func bwrap(top string, t tree, command ...string) runner {
	dir := top + "/trees/" + t.name
	return runner{name: "bwrap", before: freshLayer, command: append([]string{
		"bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-user", "--unshare-pid", "--tmpfs", "/tmp",
		"--overlay-src", dir, "--overlay", top + "/layer/upper", top + "/layer/work", dir,
	}, command...)}
}

func startRaces(top string) []race {
	start := func(name string, t tree) race {
		return race{name: "start: " + name, tree: t, rounds: 41, runners: []runner{
			{before: freshLayer, command: words("wouldbe run -n -- true")}, bwrap(top, t, "true"),
		}}
	}
	plain, million, crowded, dirty := start("empty directory", empty), start("1,000,000 files", generated(1e6)), start("200 other sessions", empty), start("1 GB of unrelated dirty data", empty)
	floor := runner{name: "a bare Go program", command: []string{"wouldbe-floor", top + "/floor-layers", top + "/trees/empty", top + "/home", "/tmp", "/var/tmp", "--", "true"}}
	plain.runners = append(plain.runners, floor, runner{name: "try", command: words("try -n true")})
	million.large = true
	crowded.setUp = `for i in $(seq 200); do WOULDBE_NO_JANITOR=1 wouldbe run -n -s "s$i" -- touch a; done`
	dirty.rounds, dirty.tearDown = 3, `rm "$B/dirty"`
	for i := range dirty.runners {
		dirty.runners[i].before += `; rm -f "$B/dirty"; head -c 1000000000 /dev/zero >"$B/dirty"`
	}
	resumed := race{name: "start: resuming a session with 1,000 checkpoints", tree: empty, rounds: 41,
		setUp: `export WOULDBE_NO_JANITOR=1; wouldbe run -n -s none -- sh -c 'echo 0 >a'
			wouldbe run -n -s many -- sh -c 'for i in $(seq 1000); do echo $i >a; wouldbe checkpoint c$i; done'`,
		runners: []runner{{command: words("wouldbe run -n -s many -- true")}, {name: "with none", command: words("wouldbe run -n -s none -- true")}},
	}
	return []race{plain, start("Go source tree", goTree), million, crowded, dirty, resumed}
}

// frozenRaces compares a frozen start with a new worktree. Before a later start, one file has been saved.
func frozenRaces(top string) []race {
	worktree := runner{name: "git worktree add", before: "sync", command: []string{"git", "worktree", "add", "-q", "--detach", top + "/worktree"},
		after: `git worktree remove --force "$B/worktree"`}
	start := func(name, before string) race {
		return race{name: "frozen: " + name, tree: goTree, setUp: "git status >/dev/null; wouldbe run --frozen true", rounds: 7, runners: []runner{
			{before: before + "; sync", command: words("wouldbe run -n --frozen -- true")}, worktree,
		}}
	}
	return []race{start("the first start", "wouldbe gc"), start("a later start", "touch go.mod")}
}

func insideRaces(top string) []race {
	inside := func(name, setUp, script string) race {
		command := []string{"sh", "-c", script}
		peer := bwrap(top, goTree, command...)
		// The kernel writes bubblewrap's layer out after it has exited, which must not fall into wouldbe's turn.
		peer.before, peer.after = peer.before+"; sync", "sync"
		return race{name: "inside: " + name, tree: goTree, setUp: "git status >/dev/null\n" + setUp, rounds: 11, runners: []runner{
			{command: append(words("wouldbe run -n -s s --"), command...), after: reset}, peer,
		}}
	}
	appends := inside("append to 10,000 files", listFiles, appendAll)
	appends.rounds = 3
	appends.runners = append(appends.runners, runner{name: "try", before: "sync", command: []string{"try", "-n", appendAll}})
	npm := inside("npm install of 3,000 files", `rm -rf "$B/npm"; mkdir -p "$B/npm"; cp -RL "$GOSRC/cmd" "$B/npm/package"; cd "$B/npm"; chmod -R u+w .
		find package -type f | sort | tail -n +3000 | xargs -d '\n' rm; echo '{"name":"big","version":"1.0.0"}' >package/package.json; tar -czf big.tgz package`,
		`mkdir .app; cd .app; echo {} >package.json; npm install --offline --no-audit --no-fund --cache "$PWD/cache" "$B/npm/big.tgz"`)
	npm.needs = "npm"
	return []race{
		inside("untar the Go source tree", `tar -cf "$B/go.tar" --exclude .git .`, `mkdir out; tar -xf "$B/go.tar" -C out`),
		inside("grep -r", "", `grep -r --exclude-dir .git -c needle . >/dev/null`),
		inside("go build", "", `mkdir .hello; cd .hello; export GOCACHE=$PWD/cache GOTELEMETRY=off; go mod init hello
			printf 'package main\nfunc main() { println() }\n' >main.go; go build`),
		npm, appends,
	}
}

func reviewRaces(top string) []race {
	const tenEdits = `wouldbe run -n -s s -- sh -c 'for f in 0/0/?; do echo more >>$f; done'; wouldbe gc`
	git := func(verb string) runner {
		return runner{name: "git " + verb, command: []string{"git", "-C", top + "/twin", verb}}
	}
	thousand := top + "/trees/1000"
	return []race{
		{name: "status: 10 changes among 1,000 files", tree: generated(1000), setUp: tenEdits, rounds: 21, runners: []runner{{command: words("wouldbe status")}}},
		{name: "status: 10 changes among 1,000,000 files", tree: generated(1e6), large: true, rounds: 21,
			setUp:   tenEdits + "; cd " + thousand + "; " + tenEdits,
			runners: []runner{{command: words("wouldbe status")}, {name: "among 1,000", command: []string{"wouldbe", "status", "-w", thousand}}}},
		{name: "status: 10,000 edited files", tree: goTree, setUp: editBoth, rounds: 9, runners: []runner{{command: words("wouldbe status")}, git("status")}},
		{name: "diff: 10,000 edited files", tree: goTree, setUp: editBoth, rounds: 3, runners: []runner{{command: words("wouldbe diff")}, git("diff")}},
		{name: "diff: one 100,000-line file", tree: empty, rounds: 9, tearDown: "rm long",
			setUp: `find "$GOSRC/" -name '*.go' | sort | head -n 1500 | xargs cat 2>/dev/null | head -n 100000 >long; edit='sed -i 0~37s/$/x/;0~101d long'
				rm -rf "$B/twin"; cp -a . "$B/twin"; wouldbe run -n -s s -- $edit; cd "$B/twin"; git init -q; git add long; $edit`,
			runners: []runner{{command: words("wouldbe diff")}, git("diff")}},
		{name: "status: 100,000 new files", tree: empty, setUp: copyIn, rounds: 3, runners: []runner{{command: words("wouldbe status")}}},
		{name: "diff: 100,000 new files", tree: empty, setUp: copyIn, rounds: 1, runners: []runner{{command: words("wouldbe diff")}}},
	}
}

// copyIn puts a new directory of 100,000 files in the session s.
const copyIn = `wouldbe run -n -s s -- cp -a "$B/trees/100000" new; wouldbe gc`

// undoRace times the undo of a commit of one new directory, which a script makes in the session s.
func undoRace(files, fill string) race {
	return race{name: "undo: a new directory of " + files + " files", tree: empty, rounds: 3, runners: []runner{
		{before: fill + "; wouldbe commit; wouldbe gc; sync", command: words("wouldbe undo"), after: reset},
		{name: "its commit", before: fill + "; sync", command: words("wouldbe commit"), after: "rm -r new; " + reset},
	}}
}

func commitRaces() []race {
	rsync := runner{name: "rsync and sync", before: `rsync -a --files-from "$B/list" . "$B/target"; sync`,
		command: []string{"sh", "-c", `rsync -a --files-from "$B/list" "$B/twin" "$B/target" && sync -f "$B/target"`}}
	const small = `wouldbe run -n -s small -- touch a`
	return []race{
		{name: "commit: 10,000 edited files", tree: goTree, setUp: editBoth, rounds: 3, runners: []runner{
			{before: "wouldbe gc; sync", command: words("wouldbe commit"), after: "wouldbe undo; wouldbe gc"}, rsync}},
		{name: "undo: 10,000 edited files", tree: goTree, setUp: editBoth, rounds: 3, runners: []runner{
			{before: "wouldbe commit; wouldbe gc; sync", command: words("wouldbe undo"), after: "wouldbe gc"}, rsync}},
		{name: "commit: a new directory of 100,000 files", tree: empty, rounds: 3, runners: []runner{
			{before: copyIn + "; sync", command: words("wouldbe commit"), after: "wouldbe gc; rm -r new; sync"},
			{name: "cp -a and sync", command: []string{"sh", "-c", `cp -a "$B/trees/100000" new && sync -f new`}, after: "rm -r new; sync"}}},
		undoRace("50,000", `wouldbe run -n -s s -- sh -c 'mkdir new; cp -a "$B"/trees/100000/[0-4] new'; wouldbe gc`),
		undoRace("100,000", copyIn),
		{name: "discard: 100,000 files", tree: empty, setUp: copyIn, rounds: 21, runners: []runner{
			{command: words("wouldbe discard"), after: "wouldbe undo; wouldbe gc"}, {name: "start", command: words("wouldbe run -n -- true")}}},
		{name: "checkpoint: the first, of 100,000 files", tree: empty, rounds: 1, runners: []runner{{before: copyIn, command: words("wouldbe checkpoint")}}},
		{name: "fork: a session of 100,000 files", tree: empty, setUp: copyIn + "; " + small, rounds: 5, runners: []runner{
			{command: words("wouldbe fork -s s other"), after: "wouldbe discard -s other; wouldbe gc"},
			{name: "a session of one", command: words("wouldbe fork -s small other"), after: "wouldbe discard -s other; wouldbe gc"}}},
	}
}
