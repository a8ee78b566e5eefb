//go:build faults

package crash_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
)

// A scenario is one operation, and the world in which it is interrupted.
type scenario struct {
	name, script string
	// setUp and meanwhile, unless empty, are the user's scripts for before and after the session's.
	setUp, meanwhile string
	// prelude leads up to the verb.
	prelude []string
	verb    string
	// crashed, for a recovery, is the point at which the commit before it was killed.
	crashed string
	// reverse takes the real files back, once the verb has happened.
	reverse string
}

func scenarios() []scenario {
	return []scenario{
		{name: "commit", script: edits, verb: "commit", reverse: "undo"},
		{name: "undo", script: edits, prelude: []string{"commit"}, verb: "undo", reverse: "commit anyway"},
		{name: "roll back", script: edits, crashed: "applied", verb: "recover"},
		{name: "roll forward", script: edits, crashed: "landed", verb: "recover", reverse: "undo"},
		{name: "commit bulk", script: bulk, verb: "commit", reverse: "undo"},
		{name: "commit part", script: edits, verb: "commit part", reverse: "undo"},
		{name: "discard part", script: edits, verb: "discard part", reverse: "undo"},
		{name: "rewind", script: edits, prelude: []string{"checkpoint", "rewind start"}, verb: "rewind saved"},
		{name: "fork", script: edits, prelude: []string{"checkpoint", "rewind start"}, verb: "fork saved"},
		{name: "checkpoint", script: edits, verb: "checkpoint"},
		{name: "discard", script: edits, verb: "discard", reverse: "undo"},
		{name: "refresh", script: edits, verb: "refresh"},
		{name: "undo bulk", script: bulk, prelude: []string{"commit"}, verb: "undo", reverse: "commit anyway"},
		{name: "undo discard", script: edits, prelude: []string{"discard part"}, verb: "undo"},
	}
}

// some returns the named scenarios or, if WOULDBE_TEST_LONG is set, them all.
func some(names ...string) (chosen []scenario) {
	for _, sc := range scenarios() {
		if slices.Contains(names, sc.name) || os.Getenv("WOULDBE_TEST_LONG") != "" {
			chosen = append(chosen, sc)
		}
	}
	return chosen
}

// stage makes a world that is ready for the verb. The user has edited a file that the session has too.
func (sc scenario) stage(t *testing.T, at site) *world {
	w := at.world(t)
	if sc.setUp != "" {
		w.user(sc.setUp)
	}
	w.run("s", sc.script)
	w.user("sed -i 's/^15$/fifteen/' text\n" + sc.meanwhile)
	w.do(sc.prelude...)
	return w
}

// A disaster is a way to interrupt a verb.
type disaster struct {
	// script runs at the fault's point. If it is empty, the process is killed.
	script string
	// before and after, unless nil, come around the interrupted verb.
	before, after func(*world)
}

// everyStep interrupts a scenario at each point in turn, and last after it has finished. It returns
// how many steps that made, or what was wrong after the first that did not end all or nothing.
func (sc scenario) everyStep(t *testing.T, at site, d disaster) (steps int, wrong string) {
	w := sc.stage(t, at)
	before := w.look()
	if sc.crashed != "" {
		w.interrupt("commit", sc.crashed, "")
	}
	w.do(sc.verb)
	after := w.look()
	for w = nil; ; {
		steps++
		if w == nil {
			w = sc.stage(t, at)
		}
		if d.before != nil {
			d.before(w)
		}
		if sc.crashed != "" {
			w.interrupt("commit", sc.crashed, "")
		}
		point := w.interrupt(sc.verb, strconv.Itoa(steps), d.script)
		if d.after != nil {
			d.after(w)
		}
		now := w.look()
		undone, done := now.diff(before), now.diff(after)
		if done != "" && (undone != "" || point == "" && !sc.mayBeLost(d)) {
			return steps, fmt.Sprintf("at step %d (%s), against the start:%s\nand against the end:%s", steps, point, undone, done)
		}
		// What was rolled back is interrupted again a step later, so that damage adds up and shows.
		if point != "" && undone == "" && !now.unsynced && (done != "" || sc.crashed != "") {
			continue
		}
		if sc.reverse != "" && !now.unsynced {
			w.do(sc.reverse)
			if diff := w.files().Diff(before.files); diff != "" {
				return steps, fmt.Sprintf("after step %d (%s) and then %s:%s", steps, point, sc.reverse, diff)
			}
		}
		if left := w.leaks(); left != nil && d.before == nil {
			return steps, fmt.Sprintf("after step %d (%s), these have leaked: %q", steps, point, left)
		}
		if w = nil; point == "" {
			return steps, ""
		}
	}
}

// mayBeLost allows for a fork, which like a run is not on disk until the janitor has synced it.
func (sc scenario) mayBeLost(d disaster) bool { return sc.name == "fork" && d.before != nil }

func throughout(t *testing.T, list []scenario, at site, d disaster) {
	for _, sc := range list {
		t.Run(sc.name, func(t *testing.T) {
			steps, wrong := sc.everyStep(t, at, d)
			if wrong != "" {
				t.Fatal(wrong)
			} else if steps < 3 {
				t.Fatalf("only %d steps were interrupted", steps)
			}
			t.Logf("%d steps", steps)
		})
	}
}

func TestKill(t *testing.T) {
	t.Run("overlay", func(t *testing.T) {
		throughout(t, some("commit", "undo", "roll back", "roll forward", "commit bulk", "commit part", "discard", "discard part",
			"checkpoint", "rewind", "fork"), plainSite(t, "overlay"), disaster{})
	})
	t.Run("copy", func(t *testing.T) { throughout(t, some("fork"), plainSite(t, "copy"), disaster{}) })
}

func TestCtrlC(t *testing.T) {
	throughout(t, some("commit"), plainSite(t, "overlay"), disaster{script: "kill -INT $PPID; sleep 0.01"})
}
