package hooks

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// codexKit gives the hooks as settings on the command line. Codex runs such a hook only if its settings also hold the
// hook's hash, so they are given too. The user's and the project's hooks need their trust as before.
func codexKit(s Site) Kit {
	all := claudeEvents()
	delete(all, "Notification")
	all["PermissionRequest"] = Asking
	var kit Kit
	var trusted []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		h := s.handler(name, all[name], timeoutSeconds)
		kit.Args = append(kit.Args, "-c", fmt.Sprintf(`hooks.%s=[{hooks=[{type="command",command=%s,timeout=%d}]}]`, name, toJSON(h.Command), h.Timeout))
		event := snakeCase(name)
		identity := fmt.Sprintf(`{"event_name":%q,"hooks":[{"async":false,"command":%s,"timeout":%d,"type":"command"}]}`, event, toJSON(h.Command), h.Timeout)
		trusted = append(trusted, fmt.Sprintf(`"/<session-flags>/config.toml:%s:0:0"={trusted_hash="sha256:%x"}`, event, sha256.Sum256([]byte(identity))))
	}
	kit.Args = append(kit.Args, "-c", "hooks.state={"+strings.Join(trusted, ",")+"}")
	return kit
}

func snakeCase(name string) string {
	var snake strings.Builder
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}
