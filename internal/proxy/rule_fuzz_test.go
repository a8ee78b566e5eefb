package proxy

import (
	"testing"
)

// A pattern is stored as text.
func FuzzPatternSurvivesItsText(f *testing.F) {
	for _, seed := range []string{"*.Example.org:443", "https://u@host.example/path", "[::1]:80", "10.0.0.0/8", "*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pattern, err := ParsePattern(text)
		if err != nil {
			return
		}
		if again, err := ParsePattern(pattern.String()); err != nil || again != pattern {
			t.Fatalf("%q became %q, and then %q, %v", text, pattern, again, err)
		}
	})
}
