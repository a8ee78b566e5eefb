package token

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTheRulesOfGitHub(t *testing.T) {
	github, _ := BuiltIn(GitHub)
	for request, want := range map[string]bool{
		"GET /repos/a/b":                 true,
		"GET /":                          true,
		"POST /a/b.git/git-upload-pack":  true,
		"POST /a/b.git/git-receive-pack": false,
		"DELETE /repos/a/b":              false,
		"POST /a/%2e%2e/git-upload-pack": false,

		`POST /graphql {"query":"query Q($a: String = \"mutation\") { viewer { mutation } }"}`: true,
		`POST /graphql {"query":"{ a } # mutation\n"}`:                                         true,
		`POST /graphql {"query":"mutation { a }"}`:                                             false,
		`POST /graphql {"query":"query A { a(b: \"{\") } mutation B { c }"}`:                   false,
		`POST /graphql {"query":"query A { a } # {\rmutation B { c }"}`:                        false,
		`POST /graphql {"query":"{ a(b: \"\"\"\\\"\"\" { \"\"\") } mutation B { c }"}`:         false,
		`POST /graphql [{"query":"mutation { a }"}]`:                                           false,
		`POST /graphql?query=mutation {"query":"{ a }"}`:                                       false,
	} {
		words := append(strings.SplitN(request, " ", 3), "")
		if got := allows(github.Allow, httptest.NewRequest(words[0], words[1], strings.NewReader(words[2]))); got != want {
			t.Errorf("%s: allowed is %v", request, got)
		}
	}
}

func TestOnlyTheJudgedQueryIsSent(t *testing.T) {
	r := httptest.NewRequest(http.MethodPost, "/graphql", strings.NewReader(`{"query":"mutation { a }","QUERY":"{ a }"}`))
	allowed := isGraphQLQuery(r)
	if body, _ := io.ReadAll(r.Body); allowed && strings.Contains(string(body), "mutation") {
		t.Errorf("%s would be sent", body)
	}
}

func TestASecretIsSwappedAcrossReads(t *testing.T) {
	source := iotest.OneByteReader(strings.NewReader("a sesecret, a secret and a sec"))
	body := &swappedBody{ReadCloser: io.NopCloser(source), swaps: []swap{{"secret", "stand-in"}}}
	if err := iotest.TestReader(body, []byte("a sestand-in, a stand-in and a sec")); err != nil {
		t.Error(err)
	}
}

func TestFromNpmrc(t *testing.T) {
	const npmrc = "\ufeff//One.example/npm/:_authToken=\"npm_0123456789abcdefghijklmnopqrstuvwxyz\"\r\n; a comment\r\n//two.example:8443/:_authToken=${TWO}"
	tokens, lines, err := FromNpmrc(Definition{}, npmrc, func(string) string { return "second-token" })
	if err != nil || len(tokens) != 2 {
		t.Fatal(tokens, err)
	}
	one, two := tokens[0], tokens[1]
	if one.Hosts[0] != "one.example:443" || !strings.HasPrefix(one.StandIn, "npm_") || len(one.StandIn) != len(one.value) {
		t.Errorf("the first is %+v", one)
	}
	if two.Hosts[0] != "two.example:8443" || two.value != "second-token" || two.FromEnv[0] != "TWO" {
		t.Errorf("the second is %+v", two)
	}
	if want := "//One.example/npm/:_authToken=" + one.StandIn + "\n//two.example:8443/:_authToken=" + two.StandIn + "\n"; lines != want {
		t.Errorf("the lines are %q", lines)
	}
}
