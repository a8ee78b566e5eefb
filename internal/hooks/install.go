package hooks

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Flag makes wouldbe act as a hook, if it is the first argument. A Moment and the agent's name for it follow.
const Flag = "--hook"

// Program is the name that wouldbe must have in a kit's directory.
const Program = "wouldbe"

// timeoutSeconds is how long an agent waits for a hook, which may be waiting for the user's commit.
const timeoutSeconds = 120

// A Kit gives an agent the hooks for one run, beside its own and in none of its files.
type Kit struct {
	// Files are by their paths in the kit's directory.
	Files map[string]string
	Env   map[string]string
	Args  []string
	// Link, unless it is "", is a path in the agent's own directory that must lead to the kit's, in the session only.
	Link string
	// Needs, unless it is "", is a directory there that the agent makes before it runs a hook.
	Needs string
}

// A Site is where a kit is for.
type Site struct {
	// Dir is the kit's directory, as the agent sees it.
	Dir string
	// Getenv reads the agent's environment.
	Getenv func(string) string

	// omitsNames is set for a dialect whose events are unnamed.
	omitsNames bool
}

// events maps an agent's names for its events to the moments.
type events map[string]Moment

func claudeEvents() events {
	return events{"UserPromptSubmit": Prompt, "PreToolUse": BeforeTool, "PostToolUse": AfterTool, "Notification": Asking, "Stop": TurnEnd}
}

func dialects() map[string]func(Site) (Kit, error) {
	sure := func(kitFor func(Site) Kit) func(Site) (Kit, error) {
		return func(s Site) (Kit, error) { return kitFor(s), nil }
	}
	return map[string]func(Site) (Kit, error){
		"claude": sure(claudeKit), "codex": sure(codexKit), "copilot": sure(copilotKit), "gemini": sure(geminiKit),
		"opencode": opencodeKit, "qwen": qwenKit,
	}
}

// Dialects lists the names that KitFor takes.
func Dialects() []string { return slices.Sorted(maps.Keys(dialects())) }

// KitFor returns the kit of one of Dialects.
func KitFor(dialect string, site Site) (Kit, error) { return dialects()[dialect](site) }

// A handler and a group are the parts of the table of hooks that most agents share.
type handler struct {
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
	Type    string `json:"type"`
}

type group struct {
	Hooks []handler `json:"hooks"`
}

func (s Site) handler(name string, moment Moment, timeout int) handler {
	if s.omitsNames {
		name = unnamed
	}
	program := "'" + strings.ReplaceAll(filepath.Join(s.Dir, Program), "'", `'\''`) + "'"
	return handler{Type: "command", Command: strings.Join([]string{program, Flag, string(moment), name}, " "), Timeout: timeout}
}

func (s Site) table(all events, timeout int) map[string][]group {
	table := map[string][]group{}
	for name, moment := range all {
		table[name] = []group{{[]handler{s.handler(name, moment, timeout)}}}
	}
	return table
}

// toJSON is for values that can always be encoded.
func toJSON[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// plugin returns a kit whose directory "plugin" is a plugin in Claude Code's format.
func (s Site) plugin(all events) (kit Kit, dir string) {
	return Kit{Files: map[string]string{
		"plugin/.claude-plugin/plugin.json": `{"name":"wouldbe","description":"Checkpoints and review notes of this session"}`,
		"plugin/hooks/hooks.json":           string(toJSON(object{"hooks": toJSON(s.table(all, timeoutSeconds))})),
	}}, filepath.Join(s.Dir, "plugin")
}

func claudeKit(s Site) Kit {
	const variable = "CLAUDE_CODE_PLUGIN_DIRS"
	all := claudeEvents()
	all["PermissionRequest"], all["PostToolUseFailure"], all["StopFailure"] = Asking, AfterTool, Stopped
	kit, dir := s.plugin(all)
	kit.Needs = "plugins/data/wouldbe-inline"
	kit.Env = map[string]string{variable: strings.TrimPrefix(s.Getenv(variable)+":"+dir, ":")}
	return kit
}

func copilotKit(s Site) Kit {
	s.omitsNames = true
	kit, dir := s.plugin(claudeEvents())
	kit.Args = []string{"--plugin-dir", dir}
	return kit
}

func geminiKit(s Site) Kit {
	all := events{"BeforeAgent": Prompt, "BeforeTool": BeforeTool, "AfterTool": AfterTool, "Notification": Asking, "AfterAgent": TurnEnd}
	return Kit{Link: "extensions/wouldbe", Files: map[string]string{
		"gemini-extension.json": `{"name":"wouldbe","version":"1.0.0"}`,
		"hooks/hooks.json":      string(toJSON(object{"hooks": toJSON(s.table(all, timeoutSeconds*1000))})),
	}}
}

func qwenKit(s Site) (Kit, error) {
	return s.systemDefaults("QWEN_CODE_SYSTEM_DEFAULTS_PATH", "/etc/qwen-code/system-defaults.json", s.table(claudeEvents(), timeoutSeconds))
}

// An object is a JSON object, of which only some keys are of interest.
type object map[string]json.RawMessage

// add appends to the list that a key holds.
func (o object) add(key string, item json.RawMessage) error {
	var list []json.RawMessage
	if o[key] != nil {
		if err := json.Unmarshal(o[key], &list); err != nil {
			return err
		}
	}
	o[key] = toJSON(append(list, item))
	return nil
}

// parseObject takes no data, and null, for an empty object.
func parseObject(data []byte) (o object, err error) {
	if len(data) > 0 {
		err = json.Unmarshal(data, &o)
	}
	if o == nil {
		o = object{}
	}
	return o, err
}

// systemDefaults returns a kit that points a variable at the machine's default settings with the hooks added. Those
// settings are the weakest, and hooks of all strengths are run. It also turns off self-updates, for which Qwen
// Code has no variable.
func (s Site) systemDefaults(variable, usualPath string, table map[string][]group) (Kit, error) {
	path := cmp.Or(s.Getenv(variable), usualPath)
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Kit{}, err
	}
	settings, err := parseObject(data)
	theirs, hooksErr := parseObject(settings["hooks"])
	general, generalErr := parseObject(settings["general"])
	for name, groups := range table {
		err = errors.Join(err, theirs.add(name, toJSON(groups[0])))
	}
	if err := errors.Join(err, hooksErr, generalErr); err != nil {
		return Kit{}, fmt.Errorf("%s is not plain JSON: %w", path, err)
	}
	general["enableAutoUpdate"] = toJSON(false)
	settings["hooks"], settings["general"] = toJSON(theirs), toJSON(general)
	return Kit{
		Files: map[string]string{"defaults.json": string(toJSON(settings))},
		Env:   map[string]string{variable: filepath.Join(s.Dir, "defaults.json")},
	}, nil
}

//go:embed opencode.js
var opencodePlugin string

func opencodeKit(s Site) (Kit, error) {
	const variable = "OPENCODE_CONFIG_CONTENT"
	config, err := parseObject([]byte(s.Getenv(variable)))
	if err == nil {
		err = config.add("plugin", toJSON("file://"+filepath.Join(s.Dir, "wouldbe.js")))
	}
	if err != nil {
		return Kit{}, fmt.Errorf("%s is not plain JSON: %w", variable, err)
	}
	return Kit{Files: map[string]string{"wouldbe.js": opencodePlugin}, Env: map[string]string{variable: string(toJSON(config))}}, nil
}
