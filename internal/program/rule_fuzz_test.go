package program

import (
	"reflect"
	"testing"
)

// The supervisor gets each rule as text.
func FuzzRuleSurvivesItsText(f *testing.F) {
	f.Add(`/usr/bin/git push "a b" --force 'it'\''s'`)
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := ParseRule(Deny, text)
		if err != nil || len(rule.Text()) > maxRuleSize {
			return
		}
		if again, err := RuleFromString(rule.String()); err != nil || !reflect.DeepEqual(again, rule) {
			t.Fatalf("%q became %q, and then %q, %v", text, rule.Words, again.Words, err)
		}
	})
}
