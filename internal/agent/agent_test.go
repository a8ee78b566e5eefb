package agent

import (
	"slices"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestNamesAreTheEmbeddedPresets(t *testing.T) {
	entries, err := presets.ReadDir("presets")
	var names []string
	for _, e := range entries {
		names = append(names, strings.TrimSuffix(e.Name(), ".toml"))
	}
	if err != nil || !slices.Equal(names, Names()) {
		t.Error(names, err)
	}
}

func TestSecretVariable(t *testing.T) {
	for want, list := range map[bool]string{
		true: "GITHUB_TOKEN AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY PGPASSWORD MYSQL_PWD SSH_AUTH_SOCK npm_config__authToken " +
			"GIT_ASKPASS DB_PASS2 DATABASE_URL=postgres://me:dummy@db/x",
		false: "PATH PWD OLDPWD GIT_AUTHOR_NAME GIT_CONFIG_KEY_0 MAX_THINKING_TOKENS TOKENIZERS_PARALLELISM KEYTIMEOUT XAUTHORITY " +
			"https_proxy=http://me:dummy@proxy REMOTE=ssh://git@host:22/x URL=http://host:80/a@b",
	} {
		for pair := range strings.FieldsSeq(list) {
			if name, value, _ := strings.Cut(pair, "="); SecretVariable(name, value) != want {
				t.Errorf("%s: want %v", pair, want)
			}
		}
	}
}

func TestWithoutSigningKeepsOtherSettings(t *testing.T) {
	got := strings.Join(WithoutSigning([]string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=a.b"}), " ")
	if !strings.HasPrefix(got, "GIT_CONFIG_KEY_0=a.b GIT_CONFIG_KEY_1=commit.gpgSign ") || !strings.HasSuffix(got, " GIT_CONFIG_COUNT=3") {
		t.Error(got)
	}
}

func TestPrivatePatterns(t *testing.T) {
	s := State{Private: []string{"/h/.a/*.db-*", "/h/.a/log"}}
	for path, want := range map[tree.Path]bool{
		"/h/.a/x.db-wal": true, "/h/.a/log": true, "/h/.a/log/x": true,
		"/h/.a": false, "/h/.a/login": false, "/h/.a/hooks/x.db-wal": false, "/h/.a/x.db": false,
	} {
		if s.Owns(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}
