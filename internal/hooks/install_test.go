package hooks

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func siteWith(env map[string]string) Site {
	return Site{Dir: "/kit", Getenv: func(name string) string { return env[name] }}
}

func TestAKitKeepsWhatTheUserHas(t *testing.T) {
	defaults := filepath.Join(t.TempDir(), "defaults.json")
	if err := os.WriteFile(defaults, []byte(`{"theme":"theirs","hooks":{"PostToolUse":[{"hooks":[{"command":"audit"}]}]}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	site := siteWith(map[string]string{
		"CLAUDE_CODE_PLUGIN_DIRS": "/theirs", "QWEN_CODE_SYSTEM_DEFAULTS_PATH": defaults,
		"OPENCODE_CONFIG_CONTENT": `{"model":"m","plugin":["theirs"]}`,
	})
	for dialect, wants := range map[string][]string{
		"claude":   {"/theirs:/kit/plugin"},
		"qwen":     {`"theme":"theirs"`, `"PostToolUse":[{"hooks":[{"command":"audit"}]},{"hooks":[{"command":"'/kit/wouldbe' --hook after-tool`},
		"opencode": {`{"model":"m","plugin":["theirs","file:///kit/wouldbe.js"]}`},
	} {
		kit, err := KitFor(dialect, site)
		all := kit.Files["defaults.json"]
		for _, value := range kit.Env {
			all += value
		}
		for _, want := range wants {
			if err != nil || !strings.Contains(all, want) {
				t.Errorf("%s: %v; %s lacks %s", dialect, err, all, want)
			}
		}
	}
}

func TestSettingsThatCannotBeReadAreNotReplaced(t *testing.T) {
	if _, err := KitFor("opencode", siteWith(map[string]string{"OPENCODE_CONFIG_CONTENT": "{// a comment\n}"})); err == nil {
		t.Error("there was no error")
	}
}
