package policy

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Launch says how to start a preset's agent.
type Launch struct {
	// IsAgent means that the command is the agent itself, and not a shell or a wrapper. Only then can it take Args.
	IsAgent bool
	Args    []string
	// Hooks names the dialect of the agent's hooks, or is "".
	Hooks string
	// Dir is the agent's own directory, or "".
	Dir tree.Path
}

// LaunchOf returns how to start a command under a preset. It is empty for a preset that the user has removed.
func LaunchOf(home, name string, argv []string) (Launch, error) {
	user, err := readUser(home, "/")
	presets := catalog(user.presets)
	if err != nil || !slices.Contains(presets.names(), name) {
		return Launch{}, err
	}
	preset, err := presets.get(name)
	if err != nil {
		return Launch{}, err
	}
	recognized, err := presets.recognize(argv)
	launch := Launch{IsAgent: recognized == name, Args: preset.Args, Hooks: strings.Join(preset.Hooks, "")}
	if dir := placesOf(preset, agent.Places{Home: home, Workspace: "/"}).Dir; dir != "" {
		launch.Dir = tree.Path(agent.Resolve(dir))
	}
	return launch, err
}

// AgentOf returns the preset that a command selects by its own name, and how that agent continues a conversation.
// For any other command, the name is "".
func AgentOf(home string, argv []string) (name string, how agent.Resuming, err error) {
	user, err := readUser(home, "/")
	if err != nil {
		return "", how, err
	}
	presets := catalog(user.presets)
	if name, err = presets.recognize(argv); name == "" || err != nil {
		return "", how, err
	}
	preset, err := presets.get(name)
	return name, preset.Resuming, err
}
