package session_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
)

// A play acts out one history of a user and a session, and fails when a promise is broken.
type play struct {
	t            rapid.TB
	ctx          context.Context
	top, backend string
	w            *session.Workspace
	user         worker
	live         snapshot
	// name is that of the session, or empty if the last one has ended. puppet is nil while it is parked.
	name   string
	puppet *puppet
	oracle *oracle
	// last is the commit that an undo would reverse, or nil.
	last *pastCommit
	// deleted holds the lines that the user has deleted, by hand or by committing a session.
	deleted     set
	commitLines map[string]set
	steps       []string
	bellSize    int64
}

// A pastCommit is what the play needs to judge the undo of a commit.
type pastCommit struct {
	id                    int
	session               string
	before, after         snapshot
	repoBefore, repoAfter repoState
	records               map[string]*fileRecord
	commits               set
	// leftOut has those of commits that did not land as themselves.
	leftOut set
	// squash is the message of the commit that took the place of commits, if there was a squash.
	squash string
	// workedOn means that either side has done something since.
	workedOn bool
}

// newPlay copies the project that seedProject has made in home. The first run makes a session.
func newPlay(t rapid.TB, home, backend string) *play {
	p := &play{t: t, ctx: context.Background(), backend: backend, oracle: newOracle(nil), deleted: set{}, commitLines: map[string]set{}}
	var err error
	p.top, err = os.MkdirTemp(home, "")
	p.must(err)
	p.user.top = filepath.Join(p.top, "ws")
	p.must(exec.Command("cp", "-a", filepath.Join(home, "seed"), p.user.top).Run())
	p.must(os.WriteFile(filepath.Join(p.user.top, bell), nil, 0o644))
	notify := func(line string) { t.Logf("  notice: %s", line) }
	p.w, err = session.Open(p.ctx, session.Options{Dir: p.user.top, State: filepath.Join(p.top, "state"), Notify: notify})
	p.must(err)
	p.git("status", "--short")
	p.live = readProject(p.user.top)
	return p
}

func (p *play) close() {
	if p.puppet != nil {
		_ = p.puppet.stop() // only a play that has failed already leaves it running
	}
	if err := testenv.Remove(p.top); err != nil {
		p.t.Errorf("%v", err)
	}
}

func (p *play) must(err error) {
	p.t.Helper()
	if err != nil {
		p.fail(err.Error())
	}
}

// fail ends the play if there are any faults, and prints the history in the form of a story.
func (p *play) fail(faults ...string) {
	p.t.Helper()
	if len(faults) > 0 {
		p.t.Fatalf("%s\nbroken on %s by: %s", strings.Join(faults, "\n"), p.backend, strings.Join(p.steps, "; "))
	}
}

// act does the steps of a story, which are separated by semicolons or line breaks:
//
//	user TASK [hastily]   hastily: without waiting for a running session to be watched and to catch up
//	session TASK          starts a run if the session is parked
//	start, park, linger   linger gives a running session time to take in the user's commits
//	review                only logs what is pending
//	refresh, undo, commit [keep], commit-rebase [keep], commit-squash [keep], commit-branch
func (p *play) act(story string) {
	for step := range strings.FieldsFuncSeq(story, func(r rune) bool { return r == ';' || r == '\n' }) {
		words := strings.Fields(step)
		if len(words) == 0 {
			continue
		}
		p.steps = append(p.steps, strings.Join(words, " "))
		p.t.Logf("%d: %s", len(p.steps), p.steps[len(p.steps)-1])
		p.step(words[0], words[1:])
		if now := readProject(p.user.top); !maps.Equal(now, p.live) {
			p.fail(fmt.Sprintf("real files changed without a commit: %v", changedParts(p.live, now)))
		}
	}
}

func (p *play) step(verb string, args []string) {
	switch verb {
	case "user":
		p.userTask(task{args[0], args[1:], fmt.Sprint("user", len(p.steps))})
	case "session":
		p.sessionTask(task{args[0], args[1:], fmt.Sprint("session", len(p.steps))})
	case "start":
		p.start()
	case "park":
		p.park()
	case "linger":
		// No promise depends on whether this is long enough.
		if p.isWatched() {
			time.Sleep(500 * time.Millisecond)
		}
	case "refresh":
		p.refresh()
	case "review":
		p.flags()
	case "commit":
		p.commit(session.CommitOptions{Keep: slices.Contains(args, "keep")})
	case "commit-rebase":
		p.commitInLine(session.CommitOptions{Keep: slices.Contains(args, "keep"), Rebase: session.RebaseOn})
	case "commit-squash":
		p.commitInLine(session.CommitOptions{Keep: slices.Contains(args, "keep"), Squash: true, Message: fmt.Sprint("squash", len(p.steps))})
	case "commit-branch":
		p.commitBranch()
	case "undo":
		p.undo()
	default:
		p.fail("unknown step " + verb)
	}
}

// finish commits what is left, and checks the repository.
func (p *play) finish() {
	p.act("park; commit")
	p.git("fsck", "--full", "--strict", "--no-dangling")
	p.git("status", "--short")
}

func (p *play) needSession() {
	if p.name != "" {
		return
	}
	p.name, p.oracle, p.last = fmt.Sprint("s", len(p.steps)), newOracle(p.live), nil
	opts := session.CreateOptions{Name: p.name, Backend: p.backend}
	if p.backend == "frozen" {
		opts.Backend, opts.Frozen = "overlay", true
	}
	s, err := p.w.Create(p.ctx, opts)
	p.must(err)
	p.must(s.Close())
}

// with opens the session anew, as each invocation of the command does.
func (p *play) with(use func(*session.Session) error) error {
	s, err := p.w.Session(p.name)
	p.must(err)
	defer func() { p.must(s.Close()) }()
	return use(s)
}

func (p *play) workOn() {
	if p.last != nil {
		p.last.workedOn = true
	}
}

func (p *play) start() {
	if p.puppet != nil {
		return
	}
	p.needSession()
	p.workOn()
	var err error
	p.puppet, err = startPuppet(p.ctx, p.w, p.name, taskRole)
	p.must(err)
	p.ask(task{Verb: "look-at-bell"})
	p.oracle.known.add(p.live.lines())
	if p.backend == "overlay" {
		p.oracle.letGoOfShared(p.deleted.minus(p.live.lines()))
	}
}

func (p *play) park() {
	if running := p.puppet; running != nil {
		p.puppet = nil
		p.must(running.stop())
		clear(p.oracle.mayShowThrough)
		clear(p.oracle.maybeUnseen)
	}
}

func (p *play) ask(t task) (did outcome) {
	if err := p.puppet.ask(t, &did); err != nil {
		p.park()
		p.must(err)
	}
	return did
}

// isWatched reports whether the user's saves reach the session as they happen.
func (p *play) isWatched() bool { return p.puppet != nil && p.backend == "overlay" }

// awaitWatcher returns once the product has taken in all that has happened in the workspace. An
// overlay goes on showing a file that was replaced until the product's watcher refreshes the view.
// The first refresh that shows a new bell may be for earlier events, so the bell is replaced twice.
func (p *play) awaitWatcher() {
	defer clear(p.oracle.maybeUnseen)
	deadline := time.Now().Add(2 * time.Minute)
	for range 2 {
		seen := p.ask(task{Verb: "look-at-bell"}).BellSize
		for tries, rung := 0, p.bellSize; seen <= rung; tries++ {
			// A refresh passes over a file that is being looked at just then, so it may take another.
			if tries%100 == 0 {
				p.replaceBell()
			}
			if time.Now().After(deadline) {
				p.fail("the running session never saw the user's save")
			}
			time.Sleep(5 * time.Millisecond)
			seen = p.ask(task{Verb: "look-at-bell"}).BellSize
		}
	}
}

// replaceBell saves the bell by rename, one byte longer.
func (p *play) replaceBell() {
	p.bellSize++
	aside := filepath.Join(p.top, bell)
	p.must(os.WriteFile(aside, make([]byte, p.bellSize), 0o644))
	p.must(os.Rename(aside, filepath.Join(p.user.top, bell)))
}

func (p *play) userTask(t task) {
	hasty := t.has("hastily")
	t.Args = slices.DeleteFunc(t.Args, func(arg string) bool { return arg == "hastily" })
	patient := p.isWatched() && !hasty
	if patient {
		p.awaitWatcher()
	}
	p.workOn()
	before := p.live
	if did := p.user.do(t); did.Refusal != "" {
		p.t.Logf("  refused: %s", did.Refusal)
		p.oracle.sawAbortedPull = p.oracle.sawAbortedPull || t.Verb == "pull" && p.isWatched()
	}
	p.live = readProject(p.user.top)
	if t.Verb != "switch" {
		p.deleted.add(before.lines().minus(p.live.lines()))
	} else if went := before.lines().minus(p.live.lines()); len(went) > 0 {
		// A switch takes a committed copy away, and carries an uncommitted deletion of the original along.
		p.deleted.add(went.common(p.linesAt(p.git("rev-parse", "HEAD"))))
	}
	for path, content := range before {
		if slices.Contains([]string{"remove", "cut", "correct"}, t.Verb) {
			p.deleted.add(tracedLines(content).minus(tracedLines(p.live[path]))) // A second copy may still have them.
		}
	}
	for path := range p.live {
		if isNew := before[path] == ""; isNew && p.puppet != nil && p.backend == "frozen" {
			p.oracle.mayShowThrough[path] = true
		}
	}
	p.oracle.userDid(t, before, p.live, p.isWatched() && hasty)
	if p.backend == "overlay" && p.puppet == nil {
		p.oracle.userDidWhileParked(before, p.live)
	}
	if patient {
		p.awaitWatcher()
	}
}

func (p *play) sessionTask(t task) {
	p.start()
	p.workOn()
	did := p.ask(t)
	if did.Refusal != "" {
		p.t.Logf("  refused: %s", did.Refusal)
	}
	p.oracle.sessionDid(t, did, p.live)
	if p.last != nil {
		p.last.commits = p.last.commits.minus(did.Dropped)
	}
}

func (p *play) refresh() {
	if p.name == "" {
		return
	}
	p.workOn()
	var r session.Refreshed
	refresh := func(s *session.Session) (err error) {
		if r, err = s.Refresh(p.ctx); err == nil {
			p.judgeRefresh(r)
		}
		return err
	}
	p.must(p.with(refresh))
	if p.awaitEvidence(r.Conflicts) {
		p.must(p.with(refresh))
	}
	p.judgeConflicts(r.Conflicts)
	p.oracle.letGoOfShared(p.deleted.minus(p.live.lines()))
	p.oracle.mayHaveReadAll(p.live)
}

// awaitEvidence reports whether conflicts deserve a second look, and if so waits for the watcher. Until
// the watcher has logged a write of a moment ago, the product cannot rule out that a read came first.
func (p *play) awaitEvidence(conflicts []session.Conflict) bool {
	seemsFalse := slices.ContainsFunc(conflicts, func(c session.Conflict) bool { return !p.oracle.mayConflict(c.Path) })
	if !seemsFalse || !p.isWatched() {
		return false
	}
	p.awaitWatcher()
	return true
}

func (p *play) judgeConflicts(conflicts []session.Conflict) {
	for _, c := range conflicts {
		p.t.Logf("  conflict: %s: %s", c.Path, c.Reason)
		editsOtherBranch := p.oracle.userSwitched && strings.Contains(c.Reason, "as it is on a branch that you switched to")
		names, _, isNextTo := strings.Cut(strings.TrimPrefix(c.Reason, "the session's commits edit "), " next to lines from your branch")
		lacksFile := !isNextTo && strings.Contains(c.Reason, "own branch does not have")
		editsForeignFile := lacksFile && (p.oracle.editedUsersNewFile() || p.isCommittedAsCopy(strings.Fields(names)[0]))
		editsForeignLines := isNextTo && p.oracle.editedUsersPart(strings.Split(names, ", "))
		isForeign := editsOtherBranch || editsForeignFile || editsForeignLines
		if !p.oracle.mayConflict(c.Path) && !isForeign {
			p.fail(fmt.Sprintf("false conflict at %s: %s", c.Path, c.Reason))
		}
	}
}

// flags reviews the session, and returns the files that are flagged and whether the repository is.
func (p *play) flags() (files set, repo bool) {
	files = set{}
	p.must(p.with(func(s *session.Session) error {
		r, err := s.Review(p.ctx)
		isConflict := func(c *session.Change) bool { return c.Conflict != "" }
		if err == nil && p.isWatched() && slices.ContainsFunc(r.Changes, isConflict) {
			// As in awaitEvidence, such a conflict and its flag may be gone by the time of the commit.
			p.awaitWatcher()
			r, err = s.Review(p.ctx)
		}
		if err != nil {
			return err
		}
		for _, c := range r.Changes {
			p.t.Logf("  pending: %s %s %s %q %s", c.Status, c.OldPath, c.Path, c.Flags, c.Conflict)
			switch {
			case len(c.Flags) == 0:
			case c.IsRepository():
				repo = true
			default:
				files[fileOf(c.Path)] = true
			}
		}
		return nil
	}))
	return files, repo
}

// land commits the session. If conflicts stop that, it judges them and returns them.
func (p *play) land(opts session.CommitOptions) (result *session.Result, conflicts []session.Conflict) {
	commit := func(s *session.Session) (err error) {
		result, err = s.Commit(p.ctx, opts)
		return err
	}
	err := p.with(commit)
	if stopped, ok := errors.AsType[*session.ConflictError](err); ok && p.awaitEvidence(stopped.Conflicts) {
		err = p.with(commit)
	}
	if err != nil && opts.OnConflict == session.KeepReal && isInseparable(err) {
		p.t.Logf("  refused: %v", err)
		opts.KeepCommits = true
		err = p.with(commit)
	}
	if stopped, ok := errors.AsType[*session.ConflictError](err); ok && opts.OnConflict == "" {
		p.judgeConflicts(stopped.Conflicts)
		if !maps.Equal(readProject(p.user.top), p.live) {
			p.fail("a commit that stopped at a conflict changed real files")
		}
		return nil, stopped.Conflicts
	}
	p.must(err)
	for _, note := range result.Notes {
		p.t.Logf("  note: %s", note)
	}
	return result, nil
}

// commit lands everything, and keeps the user's version wherever that stops at a conflict.
func (p *play) commit(opts session.CommitOptions) {
	if p.name == "" {
		return
	}
	repoBefore := p.repoState()
	flagged, repoFlagged := p.flags()
	l := landing{before: p.live, flagged: flagged, yielded: set{}, deleted: p.deleted}
	result, conflicts := p.land(opts)
	if result == nil {
		opts.OnConflict = session.KeepReal
		result, _ = p.land(opts)
	}
	for _, c := range conflicts {
		if within(c.Path, ".git") {
			clear(p.oracle.commits)
			continue
		}
		for _, file := range filesAt(c.Path) {
			l.yielded[file] = true
		}
	}
	// What a conflict has dropped is taken out of the session's commits too, which can leave one empty.
	maps.DeleteFunc(p.oracle.commits, func(message string, _ bool) bool {
		saysSo := func(note string) bool { return strings.Contains(note, "("+message+") is left empty") }
		return len(l.yielded) > 0 && slices.ContainsFunc(result.Notes, saysSo)
	})
	p.forgetEmptied(result.Notes)
	// A repository shows no flag while it is a conflict, which stops `-y` as well. The commit then gives the flag as a note.
	if slices.ContainsFunc(conflicts, func(c session.Conflict) bool { return within(c.Path, ".git") }) {
		isFlag := func(note string) bool { return strings.HasPrefix(note, ".git: the change takes back") }
		repoFlagged = repoFlagged || slices.ContainsFunc(result.Notes, isFlag)
	}
	l.after = readProject(p.user.top)
	repoAfter := p.repoState()
	if repoAfter.head != repoBefore.head {
		l.leftOnBranch = p.linesAt(repoBefore.tips[repoBefore.head])
	}
	// A squash commits what leaves the work tree. The flag on the file is the warning, and judge checks the loss.
	if opts.Squash {
		for file := range l.flagged {
			p.deleted.add(l.before.lines().minus(l.after.lines()).in(file))
		}
	}
	p.fail(slices.Concat(p.oracle.judge(l), p.judgeHistory(repoBefore, repoAfter, repoFlagged), p.judgeCommits())...)
	p.deleted.add(l.before.lines().minus(l.after.lines(), l.leftOnBranch))
	// Other branches may still have what the session has removed, but later work builds on the one that it has moved.
	for branch, tip := range repoAfter.tips {
		if tip != repoBefore.tips[branch] {
			p.deleted.add(p.oracle.removed.common(p.linesEverIn(tip)).minus(p.linesAt(tip)))
		}
	}
	p.deleted.add(l.before.lines().minus(l.after.lines()).common(p.oracle.removed))
	p.deleted.add(p.rejectedPulls(l, repoBefore, repoAfter))
	// A line that the session has pulled and then removed was never in the real files, and is now missing from them.
	if tip := repoAfter.tips[repoAfter.head]; tip != "" {
		p.deleted.add(p.linesAt(tip).common(p.oracle.removed).minus(l.after.lines()))
		// A user who keeps their own file while HEAD moves has an uncommitted deletion of the lines that HEAD gains.
		for file := range l.yielded {
			p.deleted.add(p.linesAt(tip).in(file).minus(l.after.lines()))
		}
	}
	p.committed(result, l.after, repoBefore, repoAfter)
}

// commitBranch lands on a new branch, which must hold the session's work and be all that changes.
func (p *play) commitBranch() {
	if p.name == "" {
		return
	}
	before, branch := p.repoState(), fmt.Sprint("proposal", len(p.steps))
	resetFlagged := false
	if len(p.oracle.resetAway) > 0 {
		files, repo := p.flags()
		resetFlagged = repo || len(files) > 0
	}
	result, _ := p.land(session.CommitOptions{Branch: branch})
	if result == nil {
		return
	}
	after := p.repoState()
	faults := p.judgeHistory(before, after, resetFlagged)
	others := maps.Clone(after.tips)
	if delete(others, branch); !maps.Equal(others, before.tips) || after.head != before.head {
		faults = append(faults, "a commit onto a new branch moved another")
	}
	if tip := after.tips[branch]; tip != "" {
		faults = append(faults, p.judgeBranch(tip)...)
	}
	p.fail(faults...)
	p.committed(result, p.live, before, after)
	// What the branch holds may or may not leave a session that goes on.
	p.oracle.undone(p.last.records, true)
}

func (p *play) committed(result *session.Result, live snapshot, repoBefore, repoAfter repoState) {
	c := &pastCommit{
		id: result.ID, session: p.name, before: p.live, after: live, repoBefore: repoBefore, repoAfter: repoAfter,
		commits: p.oracle.commits,
	}
	// A commit with nothing to do cannot be undone, so it settles no edit that both sides have made.
	if result.ID != 0 || result.Ended {
		c.records = p.oracle.landed(live)
	}
	if p.isWatched() {
		p.oracle.landedWhileWatched(p.live, live)
	}
	p.live, p.last, p.oracle.commits = live, c, set{}
	if result.Ended {
		p.name = ""
	}
}

// renamedAndGone returns the earlier lines of the files that the commit renamed, and that the user has deleted since.
// An undo puts such a file back under its old name.
func (c *pastCommit) renamedAndGone(live snapshot) set {
	lines := set{}
	for path, content := range c.before {
		if c.after[path] == "" && len(live.pathsOf(fileOf(path))) == 0 {
			lines.add(tracedLines(content))
		}
	}
	return lines
}

func (p *play) undo() {
	c := p.last
	if c == nil || c.id == 0 {
		return
	}
	repoBefore := p.repoState()
	result, err := p.w.Undo(p.ctx, session.UndoOptions{ID: c.id})
	if _, conflict := errors.AsType[*session.ConflictError](err); conflict && c.workedOn {
		p.t.Logf("  refused: %v", err)
		return
	}
	p.must(err)
	for _, note := range result.Notes {
		p.t.Logf("  note: %s", note)
	}
	before, after, repoAfter := p.live.lines(), readProject(p.user.top), p.repoState()
	faults := p.judgeUndoneHistory(c, repoBefore, repoAfter)
	if lost := before.minus(after.lines(), c.after.lines().minus(c.before.lines())); len(lost) > 0 {
		faults = append(faults, fmt.Sprintf("the undo took lines that the commit had not brought: %s", lost.sorted()))
	}
	if gained := after.lines().minus(before, c.before.lines().minus(c.after.lines()), c.renamedAndGone(p.live)); len(gained) > 0 {
		faults = append(faults, fmt.Sprintf("the undo brought lines that the commit had not taken: %s", gained.sorted()))
	}
	restored := maps.Equal(after, c.before) && maps.Equal(repoAfter.tips, c.repoBefore.tips) && repoAfter.head == c.repoBefore.head
	if !c.workedOn && !restored {
		faults = append(faults, "the undo did not restore the files and the branches")
	}
	p.fail(faults...)
	p.oracle.undone(c.records, c.workedOn)
	p.live, p.name, p.last = after, c.session, nil
	p.oracle.commits.add(p.returnedCommits(c))
	p.oracle.mayHaveReadAll(p.live)
}
