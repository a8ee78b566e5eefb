package policy

import (
	"strings"
	"testing"
)

func FuzzParseConfig(f *testing.F) {
	f.Add([]byte("hide = [\"~/.ssh\"]\nmax-disk = \"2G\"\n[preset.mine]\nallow = [\"a.example:443\"]\n[token.api]\nhosts = [\"x\"]\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		const file = "/home/u/config.toml"
		if _, err := parseConfig(file, data, "/home/u", "/home/u/ws"); err != nil && !strings.Contains(err.Error(), file) {
			t.Fatalf("the error does not name the file: %v", err)
		}
	})
}
