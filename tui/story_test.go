package tui

import (
	"bytes"
	"image"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// twoHunks has one file with a hunk that can be split, and another further down.
func twoHunks() *memory {
	return newMemory(files{"a": numbered(40, nil)}, files{"a": numbered(40, map[int]string{3: "three", 6: "six", 30: "thirty"})})
}

func TestCommitEverythingAndUndo(t *testing.T) {
	before, after := files{"notes": "before\n", "old": "x\n"}, files{"notes": "afterwards\n", "z/new": ""}
	m := newMemory(before, after)
	u := reviewing(t, m).sees("[ ] D old", "- x", "3 changes")
	u.types("c").sees("Nothing is picked")
	u.types("ac").sees("Commit 3 changes?", "1 added, 1 modified, 1 deleted").finds(m, &m.real, before)
	u.types("y").finds(m, &m.real, after).sees("the session has ended")
	u.types("z").finds(m, &m.real, before).sees("[ ] M notes")
	if log := u.quits().Log; len(log) != 2 || log[0] != "Committed 3 changes" {
		t.Errorf("the log is %q", log)
	}
}

func TestKeysTypedBeforeTheListingAreKept(t *testing.T) {
	m := newMemory(files{}, files{"a": "1\n"})
	m.gate = make(chan struct{})
	u := reviewing(t, m).sees("Reading the changes").types("acyq")
	close(m.gate)
	u.finds(m, &m.real, files{"a": "1\n"}).exits()
}

func TestQuitDoesNotWaitForTheListing(t *testing.T) {
	m := twoHunks()
	m.gate, m.state = make(chan struct{}), []byte("kept")
	if reviewing(t, m).quits(); string(m.state) != "kept" {
		t.Errorf("the state became %q", m.state)
	}
}

func TestPickingWithinAFile(t *testing.T) {
	for name, c := range map[string]struct {
		keys string
		want map[int]string
	}{
		"a hunk":                         {"\r] ", map[int]string{30: "thirty"}},
		"a split hunk":                   {"\rs] ", map[int]string{6: "six"}},
		"two lines":                      {"\rjjj j ", map[int]string{3: "three"}},
		"a range":                        {"\rjjjjjvjjjj ", map[int]string{6: "six"}},
		"all but a hunk":                 {" \r ", map[int]string{30: "thirty"}},
		"side by side":                   {"\r|jjj ", map[int]string{3: "three"}},
		"less context":                   {"\r{{ ", map[int]string{3: "three"}},
		"after a search":                 {"\r/THIRTY\r/thirty\r k ", map[int]string{30: "thirty"}},
		"with the mouse":                 {"\x1b[<0;2;6M\x1b[<0;2;6m", map[int]string{3: "three", 6: "six"}},
		"not while whitespace is hidden": {"\rW W] ", map[int]string{30: "thirty"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := twoHunks()
			u := reviewing(t, m).sees("three")
			u.types(c.keys+"cy").finds(m, &m.real, files{"a": numbered(40, c.want)}).sees("Committed part of 1 file")
		})
	}
}

func TestDiscardingAHunkBecomesFeedback(t *testing.T) {
	m := twoHunks()
	u := reviewing(t, m).types("\rCuse words\r").sees("✎ use words")
	u.types("] dy").finds(m, &m.head, files{"a": numbered(40, map[int]string{3: "three", 6: "six"})}).seesNo("thirty")
	u.types("p").sees("Feedback on the changes").types("q").sees("pick hunk")
	feedback := u.quits().Feedback
	for _, want := range []string{"On a: use words\n@@ -1,9 +1,9 @@", "I rejected these lines of a", "-line 30\n+thirty\n"} {
		if !strings.Contains(feedback, want) {
			t.Errorf("no %q in:\n%s", want, feedback)
		}
	}
}

func TestWhatMattersComesFirstAndNoiseFolds(t *testing.T) {
	u := newUser(t, 140, 40).run(Options{Workspace: sample(), Session: "s", Home: "/home/u"})
	u.sees("▌[ ] M config.toml", "thesis.tex", "M ~/.bashrc", "▸ node_modules/", "3,000 · 933 kB", "lib/ → pkg/")
	screen, last := u.text(), 0
	for _, section := range []string{"Conflicts", "Look twice", "Deleted", "Changed", "Moved", "Repository"} {
		at := strings.Index(screen, "▾ "+section)
		if at < last {
			t.Fatalf("%s is out of place:\n%s", section, screen)
		}
		last = at
	}
	u.types("jj").sees("! runs whenever a shell starts")
	u.types("/logo\r").sees("Binary file: 4 B → 6 B")
	u.types("j ").sees("[x] ▸ node_modules/", "3,000 of 3,015 picked", "[~] ▾ Changed")
	u.types("/file2999\r ").sees("▌[ ]", "file2999.js", "2,999 of")
	u.types("/b.go\r").sees("Renamed from lib/b.go", "Mode 644 → 755")
	u.types("/latest\r").sees("New symlink to v2")
	u.types("/.git\r").sees("main: 2 new commits")
	u.types("ac").sees("The picks include 1 conflict")
}

func TestAFilterLimitsWhatIsPicked(t *testing.T) {
	m := newMemory(files{}, files{"a.go": "", "d/b.go": "", "d/c.txt": ""})
	u := reviewing(t, m).types("F.go\r").sees("Filter: .go").seesNo("c.txt")
	u.types("acy").finds(m, &m.real, files{"a.go": "", "d/b.go": ""}).sees("No path matches")
	u.types("\x1b").sees("d/c.txt")
}

func TestPicksOutlastTheScreenButNotAChange(t *testing.T) {
	m := twoHunks()
	m.head["b\xff"], m.head["c"] = "1\n", "1\n"
	reviewing(t, m).types("\r] hj j Cwhy?\r").sees("3 of 3 picked").quits()
	m.head["c"] = "2\n"
	u := reviewing(t, m).sees("[~] M a", `[x] A b\xff`, "[ ] A c", "changed ✎", "✓", "Dropped 1 pick")
	u.types("cy").finds(m, &m.real, files{"a": numbered(40, map[int]string{30: "thirty"}), "b\xff": "1\n"})
}

func TestUnreadableStateIsReportedAndANewerOneKept(t *testing.T) {
	m := twoHunks()
	m.state = []byte("{")
	reviewing(t, m).sees("they are damaged", "three").quits()
	m.state = []byte(`{"version":99}`)
	if reviewing(t, m).sees("version 99").types(" ").quits(); string(m.state) != `{"version":99}` {
		t.Errorf("the state became %s", m.state)
	}
}

func TestFollowingARunningSession(t *testing.T) {
	m := newMemory(files{}, files{})
	m.running = true
	u := reviewing(t, m).sees("● running", "Nothing is pending")
	m.with(func() { m.head["m"], m.head["n"] = "first\n", "first\n" })
	u.sees("A n").types("j ").sees("▌[x] A n")
	m.with(func() { m.head["a"] = "" })
	u.sees("A a", "▌[x] A n")
	m.with(func() { m.head["n"] = "second\n" })
	u.sees("▌[ ] A n", "changed", "second")

	// What changes while the question is on the screen is not committed either.
	u.types(" c").sees("Commit 1 change?")
	m.with(func() { m.head["n"] = "third\n" })
	u.sees("n changed while you were being asked").types("y\r").sees("third").finds(m, &m.real, files{})
}

func TestAFailureDropsKeysTypedAhead(t *testing.T) {
	m := twoHunks()
	m.gate, m.refusal = make(chan struct{}), hint.New("the disk is full", "make room")
	u := newUser(t, 80, 24)
	u.screen.SetBackgroundColor(image.White)
	u.run(Options{Workspace: m, Session: "s"}).until("a light theme", func() bool { return u.brightness() > 200 })
	// Events are taken in order, so once the colours have changed, the keys have been queued.
	u.types("acy\rdy\x1b]11;rgb:0000/0000/0000\a").until("a dark theme", func() bool { return u.brightness() < 80 })
	close(m.gate)
	u.sees("the disk is full", "hint: make room").types("\r").sees("[x] M a")
	u.types("cy").finds(m, &m.real, twoHunks().head)
}

func TestResolvingAConflictByRegion(t *testing.T) {
	version := func(word string) string { return numbered(40, map[int]string{5: word, 15: word, 25: word, 35: word}) }
	m := newMemory(files{"a": version("ours")}, files{"a": version("theirs") + "end\n"})
	m.base["a"] = version("base")
	u := reviewing(t, m).sees("Conflict at your line 5", "1 mine", "2 the session's", "base")
	u.types("\r123e").sees("editor>").types("\r").sees("markers are still there")
	u.types("e").seesNo("markers are still there").sees("editor>").types("by hand\r").sees("Resolve a?")
	u.types("y").sees("Resolved a").finds(m, &m.real, files{"a": version("ours")})
	u.types("acy").finds(m, &m.real, files{"a": numbered(40, map[int]string{5: "ours", 15: "theirs", 25: "ours\ntheirs", 35: "by hand"}) + "end\n"})
}

func TestTakingOneSideOfABinaryConflict(t *testing.T) {
	m := newMemory(files{"a": "\x00mine", "b": "\x00mine"}, files{"a": "\x00theirs", "b": "\x00theirs"})
	m.base = files{"a": "", "b": ""}
	reviewing(t, m).types("1y2y").seesNo("Conflicts").types("acy").finds(m, &m.real, files{"a": "\x00mine", "b": "\x00theirs"})
}

func TestEditorShellAndCheck(t *testing.T) {
	u := reviewing(t, twoHunks())
	u.types("\r] xthirty\r").sees("Press Enter").types("\r").sees("The check passed", "wouldbe")
	u.types("x\x15three\r").sees("The check failed: exit status 1", "Press Enter").types("\r").sees("wouldbe")
	u.types("h!").sees("editor>").types("made\r").sees("from-shell")
	u.types("je").seesNo("wouldbe").types("rewritten\r").sees("+ rewritten")
}

func TestContentAndNamesCannotDriveTheTerminal(t *testing.T) {
	const hostile = "\x1b]2;retitled\a\x1b[8m\u202e\u009b"
	m := newMemory(files{}, files{hostile: hostile + "concealed\r\nx\n"})
	u := newUser(t, 200, 50).run(Options{Workspace: m, Session: "s"})
	u.sees(`\x1b]2;retitled\a\x1b[8m\u202e\u009bconcealed\r`).types("Cnote\rad").sees("Discard 1").types("y").sees("has ended")
	result := u.quits()
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, raw := range []string{"\x1b]2;retitled", "\x1b[8m", "\u202e", "\u009b"} {
		if strings.Contains(u.output.String()+result.Feedback, raw) {
			t.Errorf("%q reached the terminal", raw)
		}
	}
}

func TestAllOfALongLineCanBeRead(t *testing.T) {
	m := newMemory(files{}, files{"a": "start" + strings.Repeat("界", 100_000) + "finish\n"})
	u := reviewing(t, m).sees("start界").types("\rG").sees("finish")
	u.types("w").sees("start界", "›").types("/finish\r").sees("界finish")
}

func TestResizing(t *testing.T) {
	u := reviewing(t, twoHunks()).sees("three")
	for _, size := range []struct {
		width, height int
		shows         string
	}{{30, 5, "too small"}, {40, 10, "[ ] M a"}, {200, 50, "thirty"}} {
		u.mu.Lock()
		u.screen.Resize(size.width, size.height)
		u.mu.Unlock()
		u.must(pty.Setsize(u.master, &pty.Winsize{Cols: uint16(size.width), Rows: uint16(size.height)}))
		u.must(syscall.Kill(syscall.Getpid(), syscall.SIGWINCH))
		u.sees(size.shows)
	}
}

func TestColoursFollowTheTerminal(t *testing.T) {
	dark := reviewing(t, twoHunks())
	dark.until("a dark title bar", func() bool { return dark.brightness() > 0 && dark.brightness() < 80 })
	light := newUser(t, 80, 24)
	light.screen.SetBackgroundColor(image.White)
	light.run(Options{Workspace: twoHunks(), Session: "s"}).until("a light title bar", func() bool { return light.brightness() > 200 })

	plain := newUser(t, 80, 24)
	t.Setenv("NO_COLOR", "1")
	plain.run(Options{Workspace: twoHunks(), Session: "s"}).sees("▌[ ] M a", "+ three").quits()
	plain.mu.Lock()
	defer plain.mu.Unlock()
	if colour := regexp.MustCompile(`\x1b\[([0-9]+;)*[349][0-8](;[0-9]+)*m`).FindString(plain.output.String()); colour != "" {
		t.Errorf("wrote the colour %q", colour)
	}
}

func TestPickerAndTimeline(t *testing.T) {
	m := twoHunks()
	u := newUser(t, 80, 24).run(Options{Workspace: m}).sees("other", "npm install", "1 h ago")
	u.types("j\r").caused(m, "open other").types("t").sees("tests pass")
	u.types("\r").sees("made-in-cp1", "long ago").types("acyq").sees("tests pass").finds(m, &m.real, twoHunks().real)
	u.types("jry").caused(m, "rewind start").sees("Rewound to start")
	u.types("tftry2\ry").caused(m, "fork cp1 try2").caused(m, "open try2")
	u.types("?").sees("pick all that is listed", "quit and keep the session")
}

func TestAMissingSessionIsAnError(t *testing.T) {
	u := newUser(t, 80, 24).run(Options{Workspace: twoHunks(), Session: "missing"})
	if u.exits(); u.err == nil || u.err.Error() != "no such session" {
		t.Errorf("got %v", u.err)
	}
}

func TestAnsweringTheNetwork(t *testing.T) {
	m := twoHunks()
	m.running, m.asking = true, []string{"one.test:443", "two.test:443"}
	u := reviewing(t, m).sees("reach one.test:443?", "1 other waiting").types("yA").caused(m, "answer one.test:443 true")
	u.sees("reach two.test:443?").types("D").caused(m, "answer two.test:443 false").seesNo("reach")
	u.types("@").sees("12 reached", "3 refused", "/usr/bin/git").types("ja").caused(m, "answer ads.test:443 true")
}

func TestPrompt(t *testing.T) {
	for answers, want := range map[string]map[int]string{
		"n\ny\n":            {30: "thirty"},
		"s\r\nn\r\ny\r\nq":  {6: "six"},
		"?\nj\ny\nn\n":      {30: "thirty"},
		"/thir\na\nd\n":     {30: "thirty"},
		"g\n2\nK\ny\n":      {3: "three", 6: "six"},
		"a\n":               {3: "three", 6: "six", 30: "thirty"},
		"g9\n/(\nx\n\np\nd": {},
	} {
		m, out := twoHunks(), new(bytes.Buffer)
		picks, err := Prompt(t.Context(), m, m.changes(), Terminal{In: strings.NewReader(answers), Out: out}, false)
		if err == nil {
			_, err = m.Commit(t.Context(), picks, nil)
		}
		if err != nil || m.real["a"] != numbered(40, want) {
			t.Errorf("%q gave %q, %v, after:\n%s", answers, m.real, err, out)
		}
	}
}

func TestPromptSkipsConflictsAndAsksOnceForNoise(t *testing.T) {
	m, out := sample(), new(bytes.Buffer)
	picks, err := Prompt(t.Context(), m, m.changes(), Terminal{In: strings.NewReader(strings.Repeat("y\n", 20)), Out: out}, false)
	conflict := slices.ContainsFunc(picks, func(p Pick) bool { return p.Path == "config.toml" })
	if err != nil || conflict || len(picks) != len(m.changes())-1 || strings.Contains(out.String(), "\x1b") {
		t.Errorf("%d picks, %v, after:\n%s", len(picks), err, out)
	}
}
