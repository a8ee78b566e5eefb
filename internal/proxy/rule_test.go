package proxy

import (
	"net/netip"
	"strings"
	"testing"
)

// rules reads patterns, of which those that begin with ! deny.
func rules(t *testing.T, list string) []Rule {
	t.Helper()
	var all []Rule
	for word := range strings.FieldsSeq(list) {
		text, deny := strings.CutPrefix(word, "!")
		p, err := ParsePattern(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, Rule{p, !deny})
	}
	return all
}

func TestPatternsAreCanonical(t *testing.T) {
	for in, want := range map[string]string{
		"Example.TEST.": "example.test", "a.test:0443": "a.test:443", "https://u:p@a.test:8443/x?y": "a.test:8443",
		"a.test/": "a.test", "*.A.test": "*.a.test", "*:80": "*:80", "::1": "::1", "[::1]": "::1", "[::1]:80": "[::1]:80",
		"10.1.2.3/8": "10.0.0.0/8", "10.0.0.0/8:22": "10.0.0.0/8:22", "::ffff:127.0.0.1": "127.0.0.1",
	} {
		if p, err := ParsePattern(in); err != nil || p.String() != want {
			t.Errorf("%q gives %q, %v; want %q", in, p, err, want)
		}
	}
	for _, in := range []string{"", "8080", ":80", "a.test:0", "a.test:70000", "a.test:", "a b", "*a.test", "a.*.test", "a..test", "bücher.test", "\u212a.test", "a.test/path", "1.2.3"} {
		if p, err := ParsePattern(in); err == nil {
			t.Errorf("%q is taken as %q", in, p)
		}
	}
}

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		rules, target string
		want          verdict
	}{
		{"a.test", "A.test.:22", allowed},
		{"a.test", "b.a.test:22", undecided},
		{"a.test:443", "a.test:80", undecided},
		{"*.a.test", "c.b.a.test:1", allowed},
		{"*.a.test", "a.test:1", undecided},
		{"*.a.test", "evila.test:1", undecided},
		{"*.a.test !b.a.test", "b.a.test:1", denied},
		{"!*.a.test b.a.test", "b.a.test:1", allowed},
		{"*", "192.0.2.1:1", allowed},
		{"*", "10.0.0.1:1", undecided},
		{"*", "[::ffff:127.0.0.1]:1", undecided},
		{"10.0.0.0/8", "10.0.0.1:1", allowed},
		{"127.0.0.1:1 !*", "127.0.0.1:1", denied},
		{"localhost:1", "[::1]:1", allowed},
		{"127.0.0.1:1", "localhost:1", allowed},
		{"127.0.0.1:1", "127.0.0.1:2", undecided},
	} {
		to, ok := parseTarget(c.target, 0)
		if got := judge(rules(t, c.rules), to); !ok || got != c.want {
			t.Errorf("%s under %q: verdict %d, want %d", c.target, c.rules, got, c.want)
		}
	}
}

func TestPublic(t *testing.T) {
	const local = "127.0.0.2 0.0.0.0 0.1.2.3 10.1.1.1 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 192.0.0.8 224.0.0.1 255.255.255.255 " +
		":: ::1 fe80::1 fd00::1 fec0::1 ff02::1 64:ff9b::a00:1 2002:7f00:1:: ::127.0.0.1"
	for want, list := range map[bool]string{false: local, true: "192.0.2.1 100.128.0.1 2001:db8::1 64:ff9b::c000:201"} {
		for s := range strings.FieldsSeq(list) {
			if public(netip.MustParseAddr(s)) != want {
				t.Errorf("public(%s) is not %v", s, want)
			}
		}
	}
}

func TestPublications(t *testing.T) {
	for in, want := range map[string]Publication{"3000": {3000, 3000}, "8080:80": {8080, 80}, "0": {}, "a:1": {}, "1:2:3": {}} {
		if got, err := ParsePublication(in); got != want || (err != nil) != (want == Publication{}) {
			t.Errorf("%q gives %v, %v", in, got, err)
		}
	}
}
