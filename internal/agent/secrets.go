package agent

import (
	_ "embed" // for the table of secrets
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

//go:embed secrets.txt
var secrets string

// Secrets returns the credentials that exist now, each with its symlinks resolved.
func Secrets(at Places) []string {
	var found []string
	for line := range strings.Lines(secrets) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		paths := at.Paths(line)
		if line == "${KUBECONFIG}" {
			paths = at.Paths(filepath.SplitList(at.Expand(line))...)
		}
		for _, path := range paths {
			// People turn a file off by pointing it at /dev/null.
			if info, err := os.Stat(path); err != nil || info.Mode()&os.ModeDevice != 0 {
				continue
			}
			found = append(found, Resolve(path))
			found = append(found, linkedFrom(path, at.Home)...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// linkedFrom returns the files in home that the entries of dir point to, as a dotfile manager leaves them.
func linkedFrom(dir, home string) (targets []string) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := os.ReadDir(dir) // If the user cannot list the directory, the session cannot either.
	for _, e := range entries {
		if e.Type() != os.ModeSymlink {
			continue
		}
		target := Resolve(filepath.Join(dir, e.Name()))
		if info, err := os.Lstat(target); err == nil && info.Mode().IsRegular() && tree.Path(target).Below(tree.Path(home)) {
			targets = append(targets, target)
		}
	}
	return targets
}

// SecretVariable reports whether an environment variable looks like a credential, or a way to one.
func SecretVariable(name, value string) bool {
	name = strings.ToUpper(name)
	is := func(patterns ...string) bool {
		return slices.ContainsFunc(patterns, func(p string) bool { return Match(p, name) })
	}
	switch {
	case is("GIT_CONFIG_KEY_*", "GIT_CONFIG_VALUE_*", "*_PROXY", "*PUBLIC_KEY", "PWD"):
		return false // Git refuses to start if one of its numbered settings is missing.
	case is("DBUS_SESSION_BUS_ADDRESS", "GNOME_KEYRING_*", "GPG_AGENT_INFO", "KRB5CCNAME", "BW_SESSION", "OP_SESSION_*",
		"*SECRET*", "*PASSWORD*", "*PASSWD*", "*PASSPHRASE*", "*CREDENTIAL*", "*ASKPASS*"):
		return true
	}
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r < 'A' || r > 'Z' }) {
		switch word {
		case "KEY", "KEYS", "APIKEY", "ACCESSKEY", "PRIVATEKEY", "AUTHKEY", "PASS", "SSHPASS", "PWD", "PAT", "AUTH",
			"AUTHORIZATION", "BEARER", "CREDS", "COOKIE", "DSN", "JWT", "WEBHOOK":
			return true
		}
		if strings.HasSuffix(word, "TOKEN") {
			return true
		}
	}
	_, url, _ := strings.Cut(value, "://")
	authority, _, _ := strings.Cut(url, "/")
	user, _, hasUser := strings.Cut(authority, "@")
	urlHasPassword := hasUser && strings.Contains(user, ":")
	return urlHasPassword || strings.Contains(value, "PRIVATE KEY-----")
}

// WithoutSigning tells git not to sign commits and tags. While the keys are hidden, signing would fail every time.
func WithoutSigning(env []string) []string {
	const counter = "GIT_CONFIG_COUNT="
	n := 0
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		count, found := strings.CutPrefix(pair, counter)
		if found {
			n, _ = strconv.Atoi(count) // Git takes an empty count as 0, and refuses other text.
		}
		return found
	})
	for _, key := range []string{"commit.gpgSign", "tag.gpgSign"} {
		env = append(env, "GIT_CONFIG_KEY_"+strconv.Itoa(n)+"="+key, "GIT_CONFIG_VALUE_"+strconv.Itoa(n)+"=false")
		n++
	}
	return append(env, counter+strconv.Itoa(n))
}
