package session_test

import (
	"flag"
	"fmt"
	"hash/crc64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

var storyFlag = flag.String("story", "", "a history for TestTogetherStories to act out instead of its own, as a failure prints it")

// TestTogether has a user and a session work on the same few files and the same repository, in random
// order. Where TestModel covers every kind of file and verb, this covers the overlap of the two sides.
func TestTogether(t *testing.T) {
	home := togetherHome(t)
	edits := []move{userEdit, sessionEdit, sessionEdit, writeBack, writeBack, similarEdits, secondThoughts, secondThoughts, crossingSaves}
	moves := []move{userMove, userMove, sessionMove, sessionMove, similarFiles}
	commits := []move{userGit, userGit, userCommit, userCommit, sessionGit, sessionGit, sessionCommit, sessionEdit, commitOverUsers, commitOverUsers, sameUpstream}
	verbs := []move{pauseOrRefresh, pauseOrRefresh, landOrUndo, landOrUndo}
	lines := []move{diverge, diverge, lineUp}
	for _, mix := range []struct {
		name, backend string
		moves         []move
	}{
		{"edits", "overlay", slices.Concat(edits, verbs)},
		{"commits", "overlay", slices.Concat(commits, verbs)},
		{"renames", "overlay", slices.Concat(moves, moves, commits, verbs, []move{ontoBranch, ontoBranch, moveOverUsers, moveOverUsers})},
		{"resumes", "overlay", []move{whileParked, whileParked, whileParked, sessionMove, sessionEdit, sessionCommit, landOrUndo}},
		{"rebases", "overlay", slices.Concat(moves, commits, verbs, lines, lines)},
		{"rebases", "copy", slices.Concat(moves, commits, verbs, lines, lines)},
		{"everything", "overlay", slices.Concat(edits, moves, moves, commits, verbs, verbs)},
		{"everything", "frozen", slices.Concat(edits, moves, moves, commits, verbs, verbs)},
		{"everything", "copy", slices.Concat(edits, moves, moves, commits, verbs, verbs)},
	} {
		t.Run(mix.backend+"/"+mix.name, func(t *testing.T) {
			t.Parallel() // much of a history's time goes in waiting
			salt := crc64.Checksum([]byte(t.Name()), crc64.MakeTable(crc64.ISO))
			rapid.Check(t, func(rt *rapid.T) {
				// One draw would often repeat a move, since rapid favours small numbers.
				seeds := rapid.SliceOfN(rapid.Make[[3]uint64](), 4, 24).Draw(rt, "moves")
				p := newPlay(rt, home, mix.backend)
				defer p.close()
				for _, seed := range seeds {
					d := rand.New(rand.NewPCG(seed[0]^salt, seed[1]+seed[2]*salt))
					p.act(oneOf(d, mix.moves...)(d))
				}
				p.finish()
			})
		})
	}
}

// togetherHome makes a home with the project in it.
func togetherHome(t *testing.T) string {
	testenv.NeedTool(t, "git")
	home := testenv.Dir(t)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("WOULDBE_NO_JANITOR", "1")
	if err := seedProject(home); err != nil {
		t.Fatal(err)
	}
	return home
}

// A move draws a few steps of a story. Steps that must meet on one file or line are drawn together,
// since they would seldom do so by chance.
type move func(dice) string

func drawFile(d dice) string { return oneOf(d, "a", "a", "a", "a", "a", "b", "c", "c", "n") }

func drawEdit(d dice, file string) string {
	verb := oneOf(d, "insert", "insert", "insert", "correct", "correct", "cut", "format")
	return fmt.Sprintf("%s %s %d %s", verb, file, d.IntN(places), drawSave(d))
}

func drawSave(d dice) string { return oneOf(d, "", "by-rename") }

func drawHaste(d dice) string { return oneOf(d, "", "", "", "", "", "", "", " hastily") }

func drawMove(d dice) string {
	file := oneOf(d, "a", "a", "b", "c", "e", "n")
	return oneOf(d, "rename "+file, "rename "+file, "rename "+file, "rename-dir", "remove "+file, "add "+oneOf(d, strings.Split(newFiles, "")...))
}

func drawGit(d dice) string {
	pull := fmt.Sprint("pull up", d.IntN(3))
	return oneOf(d, "status", "commit", "commit", "commit "+drawFile(d), pull, pull+" rebasing",
		"switch main", "switch topic", "switch new", "reset", "stash-and-pop")
}

func userEdit(d dice) string    { return "user " + drawEdit(d, drawFile(d)) + drawHaste(d) }
func sessionEdit(d dice) string { return "session " + drawEdit(d, drawFile(d)) }
func userMove(d dice) string    { return "user " + drawMove(d) + drawHaste(d) }
func sessionMove(d dice) string { return "session " + drawMove(d) }
func userGit(d dice) string     { return "user " + drawGit(d) + drawHaste(d) }
func sessionGit(d dice) string  { return "session " + drawGit(d) }

func userCommit(d dice) string {
	return userEdit(d) + "; user commit" + drawHaste(d) + oneOf(d, "", "", "; linger")
}

func sessionCommit(d dice) string { return sessionEdit(d) + "; session commit" }

// commitOverUsers has the user's HEAD move between the session's edit and its commit.
func commitOverUsers(d dice) string {
	users := oneOf(d, userCommit(d), userCommit(d), "user pull up2", "user switch "+oneOf(d, "main", "topic"))
	return strings.Join([]string{sessionEdit(d), oneOf(d, "", "park"), users, oneOf(d, "session commit", "session commit", "commit-branch")}, "; ")
}

// moveOverUsers has the user's HEAD move just before or after the session's rename, which it then commits.
func moveOverUsers(d dice) string {
	own := "session " + oneOf(d, "rename a", "rename a", "rename b", "rename c", "rename-dir")
	users := oneOf(d, userCommit(d), "user pull up2"+oneOf(d, "", "; linger"), "user switch "+oneOf(d, "main", "topic"))
	steps := []string{own, oneOf(d, "", "park"), users}
	if d.IntN(2) == 0 {
		steps = []string{"session " + oneOf(d, "status", "switch new"), oneOf(d, "", "park"), users, own}
	}
	return strings.Join(append(steps, oneOf(d, "session commit", "session commit", "commit-branch")), "; ")
}

// sameUpstream has the session work on an upstream commit before the user pulls it. Each adds a line at place 4.
func sameUpstream(d dice) string {
	up := d.IntN(3)
	fetch := fmt.Sprintf(oneOf(d, "pull up%d", "switch up%d fetching", "reset up%d fetching"), up)
	edit := fmt.Sprintf("session %s %c 4 %s", oneOf(d, "cut", "cut", "correct"), "abc"[d.IntN(up+1)], drawSave(d))
	own := edit + oneOf(d, "", "; session commit")
	users := oneOf(d, "", "park; ") + fmt.Sprint("user pull up", up+d.IntN(3-up))
	return "session " + fetch + "; " + oneOf(d, own+"; "+users, own+"; "+users, users+"; "+own)
}

// whileParked has the user act between two runs, so that the next one must decide what to let go of.
func whileParked(d dice) string {
	own := oneOf(d, sessionMove, sessionMove, sessionEdit, sessionGit)
	users := oneOf(d, userMove, userMove, userEdit, userGit)
	return strings.Join([]string{own(d), "park", users(d), oneOf(d, "", "user commit"), oneOf(d, "", "", "refresh"), "start"}, "; ")
}

// writeBack has the user save between the session's read of a file and its write.
func writeBack(d dice) string {
	file := drawFile(d)
	between := oneOf(d, "", "", "", "", "user "+drawEdit(d, file), "user commit", "session status", "refresh")
	return fmt.Sprintf("session read %s; user %s%s; %s; session %s from-memory", file, drawEdit(d, file), drawHaste(d), between, drawEdit(d, file))
}

// crossingSaves has the user save a file just after the session, which then goes on with its own version.
func crossingSaves(d dice) string {
	file := drawFile(d)
	next := oneOf(d, "read "+file, "status", drawEdit(d, file))
	return fmt.Sprintf("session %s; user %s hastily; %s; session %s", drawEdit(d, file), drawEdit(d, file), oneOf(d, "", "linger"), next)
}

// similarEdits has both sides format a file and add a line of their own.
func similarEdits(d dice) string {
	file := drawFile(d)
	return fmt.Sprintf("session read %s; user insert %[1]s %d formatting %s%s; session insert %[1]s %[5]d formatting from-memory %s",
		file, d.IntN(places), drawSave(d), drawHaste(d), d.IntN(places), drawSave(d))
}

// similarFiles has both sides add a file, with one line of difference.
func similarFiles(d dice) string {
	return fmt.Sprintf("session read n; user add n %s%s; session add n from-memory %s", drawSave(d), drawHaste(d), drawSave(d))
}

// secondThoughts has the session delete or correct a line that the user has just written.
func secondThoughts(d dice) string {
	where := fmt.Sprint(drawFile(d), " ", d.IntN(places))
	return fmt.Sprintf("%s; user %s %s %s%s; session %s %[3]s %[7]s", oneOf(d, "start", "start", "park"),
		oneOf(d, "insert", "correct"), where, drawSave(d), drawHaste(d), oneOf(d, "cut", "correct"), drawSave(d))
}

func pauseOrRefresh(d dice) string { return oneOf(d, "park", "park", "park", "start", "refresh") }

func landOrUndo(d dice) string {
	landing := oneOf(d, "park; ", "") + oneOf(d, "commit", "commit keep", "commit-branch")
	return oneOf(d, landing, landing, landing, landing+"; undo", "undo")
}

func ontoBranch(d dice) string { return oneOf(d, "park; ", "") + "commit-branch" }
