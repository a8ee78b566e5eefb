package session

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/activity"
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hooks"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// runHookIfAsked never returns in a process that an agent has started as a hook. A hook always succeeds, since agents
// take some statuses for a refusal.
func runHookIfAsked() {
	if len(os.Args) != 4 || os.Args[1] != hooks.Flag {
		return
	}
	if event, err := hooks.ReadEvent(hooks.Moment(os.Args[2]), os.Args[3], os.Stdin); err == nil {
		_, _ = ask(wireRequest{Hook: &event}, os.Stdout, io.Discard)
	}
	os.Exit(0)
}

// A turnKeeper follows an agent's turns during one run, through the events that its hooks send.
type turnKeeper struct {
	session *Session

	// mu admits one event at a time.
	mu sync.Mutex
	// prompt is that of the turn in progress, or "" between turns.
	prompt       string
	conversation string
	calls        *store.Log[activity.Call]
	callCount    int
	// hasWarned means that a failure has been reported. Later ones are not, since that garbles the agent's screen.
	hasWarned bool
}

// serve acts on an event, and writes the hook's answer. The agent goes on whatever fails.
func (k *turnKeeper) serve(ctx context.Context, e hooks.Event, answer io.Writer) {
	k.mu.Lock()
	defer k.mu.Unlock()
	e = e.Bounded()
	err := errors.Join(k.noteConversation(e), k.follow(ctx, e))
	told := false
	if e.TakesContext() {
		err = errors.Join(err, FeedbackOf(k.session).take(ctx, hooks.MaxContext, func(m Message) error {
			told = m.Text != ""
			return e.WriteAnswer(answer, m.Text)
		}))
	}
	if hasStopped := e.Moment == hooks.Stopped || e.Moment == hooks.TurnEnd && !told; hasStopped && !e.InSubagent {
		err = errors.Join(err, k.endTurn(ctx))
	}
	if err != nil && ctx.Err() == nil && !k.hasWarned {
		k.hasWarned = true
		k.session.handle.Workspace.Notify("the agent's hook %s failed: %v", e.Name, err)
	}
}

func (k *turnKeeper) noteConversation(e hooks.Event) error {
	if e.InSubagent || e.Conversation == "" || e.Conversation == k.conversation {
		return nil
	}
	k.conversation = e.Conversation
	return k.session.SetConversation(e.Conversation)
}

func (k *turnKeeper) follow(ctx context.Context, e hooks.Event) error {
	switch e.Moment {
	case hooks.Prompt:
		// Some agents send a tool's result as an empty prompt.
		if e.InSubagent || e.Text == "" {
			return nil
		}
		return errors.Join(k.session.SetWaiting(""), k.beginTurn(ctx, e.Text))
	case hooks.BeforeTool:
		return errors.Join(k.goOn(), k.record(e))
	case hooks.AfterTool:
		return k.goOn()
	case hooks.Asking:
		if e.Tool != "" {
			return k.session.SetWaiting(strings.TrimSpace("it asks to use " + e.Tool + " " + e.Text))
		}
		return k.session.SetWaiting(cmp.Or(e.Text, "it asks for something"))
	default:
		return nil
	}
}

// goOn ends a wait within a turn. Between turns, a tool is called only by a side job, such as the upkeep of a memory.
func (k *turnKeeper) goOn() error {
	if k.prompt == "" {
		return nil
	}
	return k.session.SetWaiting("")
}

func (k *turnKeeper) record(e hooks.Event) error {
	if k.calls == nil {
		k.calls = activity.CallLog(string(k.session.handle.Dir.CallsFile()))
	}
	if k.callCount++; k.callCount > activity.MaxCalls {
		return nil
	}
	return k.calls.Append(activity.Call{Time: time.Now(), Tool: e.Tool, Input: e.Text})
}

// beginTurn saves what has changed since the last turn, and brings a frozen session up to date. A turn that the user
// interrupted has had no end, so it gets its checkpoint now.
func (k *turnKeeper) beginTurn(ctx context.Context, prompt string) error {
	label := cmp.Or(k.prompt, "before: "+prompt)
	k.prompt = prompt
	h, err := k.session.lockAndPause(ctx)
	if err != nil {
		return err
	}
	defer h.Unlock()
	if err = saveTurn(ctx, h, label); err == nil && h.Meta().Frozen && plan.UserIsOnItsBranch(ctx, h) {
		err = refreshBeforeTurn(ctx, h, prompt)
	}
	return errors.Join(err, head.BeginTurn(h, prompt))
}

func refreshBeforeTurn(ctx context.Context, h *head.Head, prompt string) error {
	if err := head.BeginTurn(h, ""); err != nil {
		return err
	}
	refreshed, err := refreshAndTell(ctx, h)
	if err != nil || refreshed.Paths+refreshed.Rebased == 0 {
		return err
	}
	// Otherwise the user's edits would seem to be this turn's.
	return saveTurn(ctx, h, "refreshed before: "+prompt)
}

func (k *turnKeeper) endTurn(ctx context.Context) error {
	label := cmp.Or(k.prompt, "after a turn")
	k.prompt = ""
	h, err := k.session.lockAndPause(ctx)
	if err == nil {
		if err = saveTurn(ctx, h, label); err == nil {
			err = head.BeginTurn(h, "")
		}
		h.Unlock()
	}
	return errors.Join(err, k.session.SetWaiting("it has finished its turn"))
}

// saveTurn makes a checkpoint, unless nothing has changed since the last.
func saveTurn(ctx context.Context, h *head.Head, label string) error {
	_, err := h.StoreCheckpoint(ctx, checkpoint.Checkpoint{Time: time.Now(), Label: label, Automatic: true})
	return err
}
