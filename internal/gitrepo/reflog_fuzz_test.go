package gitrepo

import (
	"strings"
	"testing"
)

// A session may write anything to its reflogs.
func FuzzReflogLine(f *testing.F) {
	for _, line := range []string{"", "\t", "0 1 A <a@b> 1700000000 +0100\tcommit: x"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if seconds := logTime(line); seconds != 0 && !strings.ContainsAny(line, "123456789") {
			t.Errorf("%q has the time %d", line, seconds)
		}
		if message := logMessage(line); !strings.Contains(line, message) {
			t.Errorf("%q has the message %q", line, message)
		}
	})
}
