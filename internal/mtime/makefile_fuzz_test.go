package mtime

import (
	"strings"
	"testing"
)

func FuzzParseMakefile(f *testing.F) {
	f.Add("OUT = a b\n$(OUT) c: d\n\tcc\n%.o: %.c\n.PHONY: c\nX = $(X)$(X)\n$(X): y\n")
	f.Fuzz(func(t *testing.T, text string) {
		for target := range parseMakefile(text).targets {
			if target == "" || strings.ContainsAny(target, " \t\n") {
				t.Fatalf("%q is not one name", target)
			}
		}
	})
}
