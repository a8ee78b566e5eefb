package agent

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/pelletier/go-toml/v2"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// CodexTrustArgs returns the arguments that give a copy of the workspace the trust that the user has given the
// workspace in Codex's directory. Codex does not start in a folder until it has stored an answer, which it cannot do
// where its settings are read-only.
func CodexTrustArgs(dir, workspace tree.Path, copyPath string) []string {
	var config struct {
		Projects map[string]struct {
			Trust string `toml:"trust_level"`
		} `toml:"projects"`
	}
	data, err := os.ReadFile(string(dir.Join("config.toml")))
	if err != nil || toml.Unmarshal(data, &config) != nil || config.Projects[string(workspace)].Trust == "" {
		return nil // Codex itself asks, or reports what is wrong with the file.
	}
	quoted, _ := json.Marshal(copyPath) // A string can always be encoded, and is then a string in TOML too.
	return []string{"-c", fmt.Sprintf("projects={%s={trust_level=%q}}", quoted, config.Projects[string(workspace)].Trust)}
}
