package token

import (
	"testing"
)

// A document that only reads must stop counting as such once a mutation follows it.
func FuzzMutationIsNeverARead(f *testing.F) {
	f.Add(`query A { a(s: "} #") { b } } # mutation`)
	f.Add(`fragment F on T { a(s: """x\"""y""") }`)
	f.Fuzz(func(t *testing.T, document string) {
		if onlyReads(document) && onlyReads(document+"\nmutation { deleteAll }") {
			t.Fatalf("a mutation after %q passes for a read", document)
		}
	})
}
