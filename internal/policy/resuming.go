package policy

import "github.com/wouldbe-cli/wouldbe/internal/agent"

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
