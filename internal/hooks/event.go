// Package hooks speaks the agents' hook protocols: how to give each agent our hooks for one run, what it tells
// them, and how they answer. Hooks fail open, and a program in the session can forge any event, so they are no boundary.
package hooks

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"
)

// A Moment is a point in an agent's turn.
type Moment string

// The moments.
const (
	Prompt     Moment = "prompt"
	BeforeTool Moment = "before-tool"
	AfterTool  Moment = "after-tool"
	// Asking is when the agent wants a permission or an answer.
	Asking Moment = "asking"
	// TurnEnd is when the agent is about to stop. With Stopped it has done so, and cannot be made to go on.
	TurnEnd Moment = "turn-end"
	Stopped Moment = "stopped"
)

// unnamed is the Name of every event of Copilot's, which wants its context at the top of an answer.
const unnamed = "event"

// An Event is one call of a hook.
type Event struct {
	Moment Moment
	// Name is the agent's own name for the moment.
	Name         string
	Conversation string
	// Text is the start of the prompt, of the tool's input, or of what the agent asks.
	Text, Tool string
	// InSubagent means that an answer would not reach the agent that the user talks to.
	InSubagent bool
}

const (
	// maxInput bounds what an agent gives a hook, which includes a tool's whole output.
	maxInput = 256 << 20
	maxText  = 200
	// MaxContext is how many bytes an answer may have. Claude Code puts a longer one in a file.
	MaxContext = 9000
)

// ReadEvent reads what an agent gives a hook. Every dialect uses the same keys.
func ReadEvent(moment Moment, name string, input io.Reader) (Event, error) {
	var given struct {
		Conversation string          `json:"session_id"`
		Subagent     string          `json:"agent_id"`
		Prompt       string          `json:"prompt"`
		Submitted    string          `json:"submitted_prompt"`
		Message      string          `json:"message"`
		Notification string          `json:"notification_type"`
		Tool         string          `json:"tool_name"`
		ToolInput    json.RawMessage `json:"tool_input"`
	}
	if err := json.NewDecoder(io.LimitReader(input, maxInput)).Decode(&given); err != nil {
		return Event{}, err
	}
	e := Event{Moment: moment, Name: name, Conversation: given.Conversation, Tool: given.Tool, InSubagent: given.Subagent != ""}
	e.Text = cmp.Or(given.Submitted, given.Prompt, given.Message, mainInput(given.ToolInput))
	if given.Notification != "" {
		e.Moment = momentOfNotification(given.Notification)
	}
	return e.Bounded(), nil
}

// momentOfNotification returns "" for the types of notification that tell of something else, such as a login.
func momentOfNotification(kind string) Moment {
	switch kind {
	case "permission_prompt", "ToolPermission", "elicitation_dialog":
		return Asking
	case "idle_prompt":
		return Stopped
	}
	return ""
}

// mainInput returns the argument that says most about a call or, if there is no such one, all of them.
func mainInput(input json.RawMessage) string {
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal(input, &arguments) // An input that is no object is shown as it is.
	for _, key := range []string{"command", "cmd", "file_path", "filePath", "pattern", "url", "query", "path", "description"} {
		if value := ""; json.Unmarshal(arguments[key], &value) == nil && value != "" {
			return value
		}
	}
	return string(input)
}

// Bounded returns e with its texts on one short line each.
func (e Event) Bounded() Event {
	for _, s := range []*string{&e.Name, &e.Text, &e.Tool} {
		if len(*s) > maxText {
			*s = strings.ToValidUTF8((*s)[:maxText], "") + "…"
		}
		*s = strings.Join(strings.Fields(*s), " ")
	}
	return e
}

// TakesContext reports whether an answer to e reaches the model.
func (e Event) TakesContext() bool {
	return !e.InSubagent && (e.Moment == Prompt || e.Moment == AfterTool || e.Moment == TurnEnd)
}

// WriteAnswer writes what makes the agent give context to its model. At the end of a turn, the agent then goes on.
func (e Event) WriteAnswer(w io.Writer, context string) error {
	type specific struct {
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext"`
	}
	var answer struct {
		Decision string   `json:"decision,omitempty"`
		Reason   string   `json:"reason,omitempty"`
		Context  string   `json:"additionalContext,omitempty"`
		Specific specific `json:"hookSpecificOutput,omitzero"`
	}
	switch {
	case context == "":
	case e.Moment == TurnEnd:
		answer.Decision, answer.Reason = "block", context
	case e.Name == unnamed:
		answer.Context = context
	default:
		answer.Specific = specific{e.Name, context}
	}
	return json.NewEncoder(w).Encode(answer)
}
