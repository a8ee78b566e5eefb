// Package ide gives OpenSSH a host that leads into a session, and knows how to point desktop editors at one.
package ide

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/program"
)

// A Host is one session, as ssh reaches it.
type Host struct {
	// Program is the path of wouldbe, and State its state directory. An editor that is started from the desktop has
	// neither in its environment.
	Program, State     string
	Workspace, Session string
}

// Name is in lower case, because editors put it in URLs.
func (h Host) Name() string {
	sum := sha256.Sum256([]byte(h.State + "\x00" + h.Workspace + "\x00" + h.Session))
	plain := strings.Map(func(r rune) rune {
		if strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789", r) {
			return r
		}
		return '-'
	}, strings.ToLower(h.Session))
	return fmt.Sprintf("wouldbe-%s-%x", plain, sum[:3])
}

// Entry returns the host's lines for ssh's configuration. The session's side is not trusted, so it is given neither
// the agent's keys nor the display.
func (h Host) Entry() (string, error) {
	words := []string{"env", "WOULDBE_HOME=" + h.State, h.Program, "--verb", "serve-ssh", "-w", h.Workspace, "-s", h.Session}
	for i, word := range words {
		if strings.ContainsAny(word, "\r\n") {
			return "", hint.New(fmt.Sprintf("ssh's configuration cannot hold the line break in %q", word), "rename that directory")
		} else if strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-=./") != "" {
			words[i] = strings.ReplaceAll(program.Quote(word), "%", "%%")
		}
	}
	return fmt.Sprintf(`Host %s
  ProxyCommand %s
  StrictHostKeyChecking no
  UserKnownHostsFile /dev/null
  LogLevel ERROR
  ForwardAgent no
  ForwardX11 no
`, h.Name(), strings.Join(words, " ")), nil
}
