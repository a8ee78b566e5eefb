package token

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Rule allows a method, or * for any, on the paths that a glob matches.
type Rule struct{ Method, Path string }

// graphQLQuery, as a Rule's method, is a POST whose body is a GraphQL document that changes nothing.
const graphQLQuery = "QUERY"

// ParseRule reads a rule such as "GET /repos/**".
func ParseRule(text string) (Rule, error) {
	words := strings.Fields(text)
	if len(words) != 2 || !strings.HasPrefix(words[1], "/") || !doublestar.ValidatePattern(words[1]) {
		return Rule{}, fmt.Errorf(`%q is not a method and a path, as in "GET /repos/**"`, text)
	}
	return Rule{strings.ToUpper(words[0]), words[1]}, nil
}

// methodOf returns what a server may take a request for.
func methodOf(r *http.Request) string {
	for _, override := range []string{"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override"} {
		if method := r.Header.Get(override); method != "" {
			return r.Method + "/" + method
		}
	}
	if r.Header.Get("Upgrade") != "" {
		return "UPGRADE" // What follows an upgrade can be anything.
	}
	return r.Method
}

// allows reports whether a rule covers a request. It may read the body, and then puts it back.
func allows(rules []Rule, r *http.Request) bool {
	// A server may resolve dots, or a backslash, to a path that no rule covers.
	p := r.URL.Path
	if cleaned := path.Clean(p); cleaned != p && cleaned+"/" != p || strings.ContainsAny(p, `\;`) {
		return false
	}
	method := methodOf(r)
	return slices.ContainsFunc(rules, func(rule Rule) bool {
		switch {
		case !doublestar.MatchUnvalidated(rule.Path, p):
			return false
		case rule.Method == graphQLQuery:
			return method == http.MethodPost && isGraphQLQuery(r)
		}
		return rule.Method == "*" || rule.Method == method
	})
}

// maxGraphQL is far above the size of any query.
const maxGraphQL = 1 << 20

// isGraphQLQuery also writes the body anew, so that the server cannot read another query from it than was judged.
func isGraphQLQuery(r *http.Request) bool {
	start, _ := io.ReadAll(io.LimitReader(r.Body, maxGraphQL)) // A body that breaks off is no JSON.
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
	var body struct {
		Query         string          `json:"query"`
		Variables     json.RawMessage `json:"variables,omitempty"`
		OperationName string          `json:"operationName,omitempty"`
	}
	if r.URL.RawQuery != "" || json.Unmarshal(start, &body) != nil || !onlyReads(body.Query) {
		return false
	}
	judged, _ := json.Marshal(body) // It has just been decoded.
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(judged)), int64(len(judged))
	r.Header.Set("Content-Type", "application/json")
	return true
}

// onlyReads reports whether a GraphQL document has neither a mutation nor a subscription.
func onlyReads(document string) bool {
	const blockString, plainString, comment = `(?s:"""(?:\\"""|.)*?""")`, `"(?:[^"\\\r\n]|\\.)*"`, `#[^\r\n]*`
	depth := 0
	for _, word := range regexp.MustCompile(blockString+"|"+plainString+"|"+comment+`|[{}()"]|\w+`).FindAllString(document, -1) {
		switch word {
		case "{", "(":
			depth++
		case "}", ")":
			if depth--; depth < 0 {
				return false
			}
		case `"`:
			return false
		case "mutation", "subscription":
			if depth == 0 {
				return false
			}
		}
	}
	return document != "" && depth == 0
}
