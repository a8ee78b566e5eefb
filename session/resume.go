package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
)

// SetConversation notes the ID of the conversation that the session's agent is having, so that ResumeCommand
// continues that one. It takes no lock.
func (s *Session) SetConversation(id string) error { return head.SetConversation(s.handle, id) }

// ResumeCommand returns the arguments and the directory with which Run takes a stopped session's first
// command up again. An agent continues its conversation, and is not given its first prompt again.
func (s *Session) ResumeCommand() (Command, error) {
	m, err := s.handle.ReadMeta()
	byHand := "run one there with `wouldbe run -s " + s.Name() + " COMMAND`"
	switch {
	case err != nil:
		return Command{}, err
	case s.handle.IsRunning():
		return Command{}, hint.New(s.Name()+" is still running", "if it is detached, take its terminal with `wouldbe attach -s "+s.Name()+"`")
	case m.Imported:
		return Command{}, hint.New(s.Name()+" was imported, so its command is not one of yours", byHand)
	case len(m.Label()) == 0:
		return Command{}, hint.New(s.Name()+" has not run a command", byHand)
	}
	cmd := Command{Args: m.Label(), Dir: string(s.handle.Workspace.AbsPath(cmp.Or(m.FirstDir, ".")))}
	_, how, err := policy.AgentOf(string(s.handle.Workspace.Home), cmd.Args)
	if len(how.Resume) > 0 {
		cmd.Args = how.Continuing(how.Settings(cmd.Args), head.Conversation(s.handle))
	}
	return cmd, err
}

// An EarlierSession is a stopped session of an agent, whose changes a new session would not have.
type EarlierSession struct {
	Name, Agent string
	// AskedFor means that the new command line has the agent's own flag for continuing a conversation.
	AskedFor bool
	// Args is that command line, made to continue this session's conversation.
	Args []string
}

// EarlierSession looks for a stopped session with changes that ran the agent which args would start. It prefers the
// one whose conversation args names, and then the one that ran last. It returns nil if there is none.
func (w *Workspace) EarlierSession(ctx context.Context, args []string) (*EarlierSession, error) {
	agent, how, err := policy.AgentOf(string(w.state.Home), args)
	if agent == "" || err != nil {
		return nil, err
	}
	stopped, err := w.stoppedSessionsOf(agent)
	if err != nil {
		return nil, err
	}
	isNamed := func(s stoppedSession) bool { return s.conversation != "" && slices.Contains(args, s.conversation) }
	if i := slices.IndexFunc(stopped, isNamed); i >= 0 {
		stopped = stopped[i : i+1]
	}
	for _, s := range stopped {
		if !w.hasChanges(ctx, s.name) {
			continue
		}
		earlier := &EarlierSession{Name: s.name, Agent: agent, AskedFor: how.Continues(args), Args: args}
		if !earlier.AskedFor {
			earlier.Args = how.Continuing(args, s.conversation)
		}
		return earlier, nil
	}
	return nil, nil
}

type stoppedSession struct {
	name, conversation string
	lastStart          int64
}

// stoppedSessionsOf lists the stopped sessions that have an agent's preset, the one that ran last first. It leaves out
// those that cannot be read, which is for `list` to report.
func (w *Workspace) stoppedSessionsOf(agent string) (stopped []stoppedSession, err error) {
	names, err := w.Names()
	for _, name := range names {
		h, err := head.ByName(w.state, name)
		if err != nil {
			continue
		}
		if m, err := h.ReadMeta(); err == nil && m.Policy.Agent == agent && !h.IsRunning() {
			stopped = append(stopped, stoppedSession{name, head.Conversation(h), m.Start})
		}
		h.Close()
	}
	slices.SortFunc(stopped, func(a, b stoppedSession) int { return cmp.Compare(b.lastStart, a.lastStart) })
	return stopped, err
}

// hasChanges reports whether a session can be read, and has changes outside caches.
func (w *Workspace) hasChanges(ctx context.Context, name string) bool {
	s, err := w.Session(name)
	if err != nil {
		return false
	}
	defer s.Close()
	h, err := s.lock(ctx)
	if err != nil {
		return false
	}
	defer h.Unlock()
	survey, err := plan.SurveyHead(ctx, h)
	return err == nil && survey.HasChanges()
}
