package session_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/session"
)

// TestTogetherDiscards has a session edit, rename, commit, amend and stash in TestTogether's project, while
// the user discards files and lines in between. Every line is followed: a discarded one must be in no
// object that lands, and the others must be in the commits that the session put them in.
func TestTogetherDiscards(t *testing.T) {
	home := togetherHome(t)
	for i, backend := range []string{"overlay", "copy"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(rt *rapid.T) {
				p := &discardPlay{play: newPlay(rt, home, backend), rejected: set{}, restored: set{}}
				defer p.close()
				p.dice = rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), uint64(i)))
				p.name = "s"
				s, err := p.w.Create(p.ctx, session.CreateOptions{Name: p.name, Backend: backend})
				p.must(err)
				defer s.Close()
				p.session = s
				for range 1 + p.dice.IntN(2) {
					p.work()
					p.discard()
				}
				p.land()
			})
		})
	}
}

type discardPlay struct {
	*play
	dice    *rand.Rand
	session *session.Session
	tokens  int
	// rejected holds the lines of the session's that the user has discarded.
	rejected set
	// restored holds the lines whose deletion the user has discarded.
	restored set
	// committed holds the lines of the session's HEAD after its last run.
	committed set
}

func (p *discardPlay) run(script string) string {
	p.steps = append(p.steps, script)
	out, err := os.CreateTemp(p.top, "")
	p.must(err)
	defer out.Close()
	_, err = p.session.Run(p.ctx, session.Command{Args: []string{"sh", "-c", script}, Dir: p.user.top, Stdout: out})
	p.must(err)
	text, err := os.ReadFile(out.Name())
	p.must(err)
	return string(text)
}

// drawStep returns a shell command. One that finds no file to work on fails, which does no harm.
func (p *discardPlay) drawStep() string {
	p.tokens++
	d, token := p.dice, fmt.Sprint("t", p.tokens)
	file, place := oneOf(d, "a", "a", "a", "b", "n"), d.IntN(2)
	insert := fmt.Sprintf(`sed -i '/^end-%s%d$/i %[1]s:%[2]d:%s' %[1]s*`, file, place, token)
	cut := fmt.Sprintf(`line=$(grep '^%s:%d:' %[1]s* | tail -1) && sed -i "/^$line\$/d" %[1]s*`, file, place)
	commit := "git add -A; git commit -qm " + token
	add := fmt.Sprintf("ls n* >/dev/null || printf %q >n", insertLine(blankFile("n"), "n", 0, token))
	return oneOf(d, insert, insert, insert, insert+"; "+commit, insert+"; "+commit, cut, cut+"; "+insert, add, add+"; "+commit,
		commit, commit, "git add -A", "git log -1 --format=%s | grep -q ^t && git commit -qa --amend --no-edit", "git tag -am tag "+token,
		"git branch "+token, "git stash -qu && git stash apply -q --index",
		fmt.Sprintf("%s; git mv n* n-%s && git commit -qm %[2]s-rename", commit, token))
}

func (p *discardPlay) work() {
	steps := make([]string, 3+p.dice.IntN(8))
	for i := range steps {
		steps[i] = p.drawStep()
	}
	p.committed = tracedLines(p.run(strings.Join(steps, "\n") + "\ngit grep -h : HEAD"))
}

func (p *discardPlay) discard() {
	review, err := p.session.Review(p.ctx)
	p.must(err)
	var picks []session.Pick
	for _, c := range review.Changes {
		if c.IsRepository() {
			continue
		}
		before, after, err := c.Sides(true)
		p.must(err)
		// A line that an old stash has brought back is a new change.
		if p.rejected = p.rejected.minus(tracedLines(string(after.Data))); p.dice.IntN(3) == 0 {
			continue
		}
		pick, left := session.Pick{Path: c.Path, Fingerprint: c.Fingerprint()}, before.Data
		if c.Status == session.Modified && p.dice.IntN(3) > 0 {
			var lines diff.Selection
			file := diff.Compare(before.Data, after.Data)
			for _, hunk := range file.Hunks(0) {
				for line := range hunk.Lines() {
					lines.Set(line, p.dice.IntN(2) == 0)
				}
			}
			left = file.Without(lines)
			pick.Part = &session.Part{Chosen: file.Apply(lines), Remaining: left}
		}
		had, has := tracedLines(string(after.Data)), tracedLines(string(left))
		p.rejected.add(had.minus(has))
		p.restored.add(has.minus(had))
		picks = append(picks, pick)
		p.steps = append(p.steps, fmt.Sprintf("discard %s (part: %t), losing %v and gaining %v", c.Path, pick.Part != nil, had.minus(has).sorted(), has.minus(had).sorted()))
	}
	_, err = p.session.Discard(p.ctx, session.DiscardOptions{Selection: session.Picked(picks...), Keep: true})
	p.must(err)
}

// isInseparable reports whether a conflict is that what was discarded cannot be taken out exactly.
func isInseparable(err error) bool {
	return strings.Contains(err.Error(), "cannot be told from") || strings.Contains(err.Error(), "is unmerged in the session's index")
}

func (p *discardPlay) land() {
	_, err := p.session.Commit(p.ctx, session.CommitOptions{})
	if _, isConflict := errors.AsType[*session.ConflictError](err); isConflict && isInseparable(err) {
		p.t.Logf("  %v", err)
		return
	}
	p.must(err)
	p.git("fsck")
	var faults []string
	report := func(what string, lines set) {
		if len(lines) > 0 {
			faults = append(faults, fmt.Sprintf("%s: %v", what, lines.sorted()))
		}
	}
	files, head := readProject(p.user.top).lines(), tracedLines(p.git("grep", "-h", ":", "HEAD"))
	report("discarded lines landed", tracedLines(p.git("cat-file", "--batch-all-objects", "--batch")).common(p.rejected))
	report("committed lines that were kept are not in HEAD", p.committed.common(files).minus(head))
	report("HEAD has lines that the session had not committed", head.minus(p.committed, p.live.lines()))
	// An old stash can also bring a line back into the files, and then its deletion stays committed.
	report("HEAD lacks lines whose deletion was discarded", p.live.lines().common(files).common(p.restored).minus(head))
	p.fail(faults...)
}
