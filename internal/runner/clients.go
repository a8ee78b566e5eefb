package runner

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/proxy"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
)

// machineNames returns the machine's name, and its first label if it has several.
func machineNames() []string {
	name, _ := os.Hostname() // It cannot fail on Linux.
	short, _, _ := strings.Cut(name, ".")
	names := slices.Compact([]string{strings.ToLower(name), strings.ToLower(short)})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "localhost" })
}

// guideClients is for a private network. It makes the machine's names mean the session itself, and sends ssh, which
// reads no variable for that, to the proxy.
func guideClients(h *head.Head, spec *sandbox.Spec, ownNames []string) error {
	if hosts, err := os.ReadFile("/etc/hosts"); err == nil && len(ownNames) > 0 {
		// A name may have several addresses, and the machine's own cannot be reached or bound.
		spec.Replace = withEntry(spec.Replace, agent.Resolve("/etc/hosts"), "127.0.0.1 localhost "+strings.Join(ownNames, " ")+"\n"+withoutNames(string(hosts), ownNames))
	}
	const sshConfig = "/etc/ssh/ssh_config"
	config, err := os.ReadFile(sshConfig)
	if err != nil || !h.Meta().Policy.Net.Proxied() {
		return nil // There is no ssh, or no way out.
	}
	self, err := provideSelf(h, spec, "wouldbe")
	// In ssh's settings the first value counts, so a user's own ProxyCommand or ProxyJump stays.
	spec.Replace = withEntry(spec.Replace, agent.Resolve(sshConfig), fmt.Sprintf(
		"%s\nMatch host *,!localhost,!127.*,!::1\n  ProxyCommand %s %s %%h %%p\n", config, self, proxy.ConnectFlag))
	return err
}

// withoutNames returns a hosts file in which some names have no address.
func withoutNames(hosts string, names []string) string {
	var kept strings.Builder
	for line := range strings.Lines(hosts) {
		words := strings.Fields(line)
		others := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(names, strings.ToLower(word)) })
		if len(others) == len(words) {
			kept.WriteString(line)
		} else if len(others) > 1 {
			kept.WriteString(strings.Join(others, " ") + "\n")
		}
	}
	return kept.String()
}
