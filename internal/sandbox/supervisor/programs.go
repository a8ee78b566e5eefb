package supervisor

import (
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/program"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/trap"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// sameCallWithin is how long a verdict also holds for a thread's next exec of the same program. A shell tries the rest
// of PATH after a refusal, and a script becomes its interpreter after a permission.
const sameCallWithin = 2 * time.Second

// A programJudge applies the rules for programs. The host has the last word on each call that one of them stops.
type programJudge struct {
	host *wire.Conn
	// launching is set while the supervisor itself starts a command. The user has typed that one, so is not asked.
	launching atomic.Bool
	rules     atomic.Pointer[[]program.Rule]

	mu       sync.Mutex
	numbered int
	waiting  map[int]*stoppedCall
	recent   []stoppedCall
}

type stoppedCall struct {
	thread, parent int
	match          program.Match
	verdict        chan string
	// refusal and decided are set once the verdict has come.
	refusal string
	decided time.Time
}

func (j *programJudge) setRules(written []string) error {
	var rules []program.Rule
	for _, text := range written {
		rule, err := program.RuleFromString(text)
		if err != nil {
			return err
		}
		rules = append(rules, rule)
	}
	j.rules.Store(&rules)
	return nil
}

// HasRules implements trap.ProgramJudge.
func (j *programJudge) HasRules() bool { return len(*j.rules.Load()) > 0 }

// Stop implements trap.ProgramJudge.
func (j *programJudge) Stop(e trap.Exec) func() string {
	call := program.Call{Path: e.Path, Dir: e.Dir, Argv: e.Argv}
	match, covered := program.Judge(*j.rules.Load(), call)
	if !covered || match.Rule.Action == program.Allow || !call.IsRunnable() {
		return nil
	}
	caller, _ := readProcess(e.Thread) // A caller that has gone is withdrawn below.
	c := &stoppedCall{thread: e.Thread, parent: caller.parent, match: match, verdict: make(chan string, 1)}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.recent = slices.DeleteFunc(j.recent, func(old stoppedCall) bool { return time.Since(old.decided) > sameCallWithin })
	for _, old := range j.recent {
		if old.thread == c.thread && old.match.Rule.String() == match.Rule.String() && slices.Equal(old.match.Args, match.Args) {
			return func() string { return old.refusal }
		}
	}
	// No verdict can be received while a command is being started.
	isUsersOwn := j.launching.Load() && caller.parent == os.Getpid()
	if isUsersOwn && match.Rule.Action == program.Ask {
		c.decided = time.Now()
		j.recent = append(j.recent, *c)
		return nil
	} else if isUsersOwn {
		return func() string {
			tell(j.host, wire.Message{Op: wire.Judge, Text: match.Rule.String(), Command: wire.Command{Argv: e.Argv}})
			refusal := "the rule --" + match.Rule.String() + " covers this command"
			tell(j.host, wire.Message{Op: wire.Warning, Text: refusal})
			return refusal
		}
	}
	if j.numbered++; j.waiting == nil {
		j.waiting = map[int]*stoppedCall{}
	}
	number := j.numbered
	j.waiting[number] = c
	return func() string { return j.await(number, c, e) }
}

func (j *programJudge) await(number int, c *stoppedCall, e trap.Exec) string {
	tell(j.host, wire.Message{Op: wire.Judge, Number: number, Text: c.match.Rule.String(), Command: wire.Command{Argv: e.Argv}})
	refusal, decided := "", false
	for !decided {
		select {
		case refusal = <-c.verdict:
			decided = true
		case <-time.After(100 * time.Millisecond):
			if !e.IsWaiting() {
				tell(j.host, wire.Message{Op: wire.Withdrawn, Number: number})
				refusal, decided = "the caller has gone", true
			}
		}
	}
	if refusal != "" && e.IsWaiting() {
		writeToStderrOf(c.thread, refusal+"\n")
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.waiting, number)
	c.refusal, c.decided = refusal, time.Now()
	j.recent = append(j.recent, *c)
	return refusal
}

func (j *programJudge) decide(number int, refusal string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if c := j.waiting[number]; c != nil && len(c.verdict) == 0 {
		c.verdict <- refusal
	}
}

// holds reports whether a process waits for a verdict, or may be waiting in vfork(2) for a child that does.
func (j *programJudge) holds(pid int) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, c := range j.waiting {
		if _, err := os.Stat(procPath(pid, "task/"+strconv.Itoa(c.thread))); err == nil || c.parent == pid {
			return true
		}
	}
	return false
}

// writeToStderrOf says why an exec fails, which its error number cannot. The message is only advice, so a failure
// is ignored.
func writeToStderrOf(pid int, message string) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	defer unix.Close(process)
	stderr, err := unix.PidfdGetfd(process, unix.Stderr, 0)
	if err != nil {
		return
	}
	defer unix.Close(stderr)
	_, _ = unix.Write(stderr, []byte(message))
}
