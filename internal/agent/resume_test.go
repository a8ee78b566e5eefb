package agent

import (
	"slices"
	"strings"
	"testing"
)

func TestResumingKeepsSettingsAndDropsThePrompt(t *testing.T) {
	how := Resuming{
		Resume: []string{"--continue"}, ResumeByID: []string{"--resume"}, ContinueWords: []string{"-c", "--resume", "resume"},
		OnceFlags: []string{"-p", "--format"}, Switches: []string{"-p", "-c", "--yolo"},
	}
	for _, c := range []struct {
		given, kept string
		continues   bool
	}{
		{"a", "a", false},
		{"a|fix it|--model|m", "a|--model|m", false},
		{"a|--model|m|fix it", "a|--model|m", false},
		{"a|--model=m|fix", "a|--model=m", false},
		{"a|--yolo|fix", "a|--yolo", false},
		{"a|--system|be brief|--deny|x|y", "a|--system|be brief|--deny|x|y", false},
		{"a|exec|-p|fix|--format|json|--|-c", "a", false},
		{"a|--resume|1234|--yolo", "a|--yolo", true},
		{"a|--model|m|resume", "a|--model|m", true},
		{"a|--model|resume", "a|--model|resume", false},
		{"npx|-y|@x/a@2|-c|fix", "npx|-y|@x/a@2", true},
	} {
		argv := strings.Split(c.given, "|")
		if got := strings.Join(how.Settings(argv), "|"); got != c.kept || how.Continues(argv) != c.continues {
			t.Errorf("%s: kept %s, and continues is %t", c.given, got, how.Continues(argv))
		}
	}
	if got := how.Continuing([]string{"npx", "a", "--yolo"}, "7"); !slices.Equal(got, []string{"npx", "a", "--resume", "7", "--yolo"}) {
		t.Errorf("continuing is %q", got)
	}
}
