package session

import (
	"context"
	"errors"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/activity"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
)

// Activity is what a session's commands did besides changing files. Its lists are sorted, but for Calls and Stopped.
type Activity struct {
	// Hosts are recorded by the proxy. Proxied tells whether any run had one.
	Hosts   []Host
	Proxied bool
	// Programs were run, and Files were read or listed. Both are absolute paths, and are recorded
	// in traced runs. Traced tells whether there was one.
	Programs, Files []string
	Traced          bool
	// Calls are those that an agent's hooks have told of, oldest first.
	Calls []ToolCall
	// Stopped has the programs that a rule has stopped, oldest first.
	Stopped []StoppedProgram
	// Incomplete means that some activity was not recorded.
	Incomplete bool
}

// A Host is a destination, as HOST:PORT, with the counts of connections let through and refused.
type Host struct {
	Name             string
	Reached, Refused int
}

// A ToolCall is an agent's use of one of its own tools, or of an MCP server's. Its strings are not to be trusted.
type ToolCall struct {
	Time time.Time
	Tool string
	// Input is the start of the command, the path, or whatever else the tool was given.
	Input string
}

// A StoppedProgram is a command line that was refused or asked about. Its strings are not to be trusted.
type StoppedProgram struct {
	Time          time.Time
	Rule, Command string
	// Ran means that the user allowed it.
	Ran bool
}

// Activity returns the record of all the session's runs so far.
func (s *Session) Activity() (Activity, error) {
	r, err := activity.Read(string(s.handle.Dir.ActivityFile()))
	a := Activity{Proxied: r.Proxied, Programs: r.Programs, Files: r.Files, Traced: r.Traced, Incomplete: r.Incomplete}
	for _, h := range r.Hosts {
		a.Hosts = append(a.Hosts, Host(h))
	}
	calls, callsErr := activity.ReadCalls(string(s.handle.Dir.CallsFile()))
	for _, c := range calls {
		a.Calls = append(a.Calls, ToolCall(c))
	}
	a.Incomplete = a.Incomplete || len(calls) >= activity.MaxCalls
	stoppedErr := activity.StoppedLog(string(s.handle.Dir.StoppedProgramsFile())).Read(func(p activity.Stopped) {
		a.Stopped = append(a.Stopped, StoppedProgram(p))
	})
	return a, errors.Join(err, callsErr, stoppedErr)
}

// Suggest returns a .wouldbe.toml that allows what the session's traced runs used, and little else.
func (s *Session) Suggest(ctx context.Context) (string, error) {
	h, err := s.lock(ctx)
	if err != nil {
		return "", err
	}
	defer h.Unlock()
	use := policy.Usage{Home: string(h.Meta().Home), Workspace: string(h.Workspace.Root)}
	if use.Record, err = activity.Read(string(h.Dir.ActivityFile())); err != nil {
		return "", err
	} else if !use.Traced {
		return "", hint.New(h.Name+" has no traced run to learn from", "run its command again with --trace")
	}
	touched, err := h.RecordBases(ctx)
	if err != nil {
		return "", err
	}
	for _, touches := range touched {
		for i, t := range touches {
			if i+1 == len(touches) || !touches[i+1].Path.In(t.Path) {
				use.Written = append(use.Written, t.Path)
			}
		}
	}
	return h.Meta().Policy.Suggest(use), nil
}
