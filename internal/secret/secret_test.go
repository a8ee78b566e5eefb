package secret

import (
	"slices"
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	for name, c := range map[string]struct {
		format   Format
		in, want string
	}{
		"npm": {Npmrc,
			"@auth:registry=https://auth.example:4873/\n//auth.example:4873/:_authToken=x\nalways-auth=true\n_auth = \"eA==\"\n//h/:_password=eA==\n//h/:username=me\n//h/:keyfile=/k\n",
			"@auth:registry=https://auth.example:4873/\nalways-auth=true\n//h/:username=me\n//h/:keyfile=/k\n"},
		"as people save it": {Npmrc, "\ufeff//h/:_authToken=x\r\n; caf\xe9\r\n\r\na=1\rb=2", "\ufeff; caf\xe9\r\n\r\na=1\rb=2"},
		"comments": {Npmrc, "# @auth:registry=https://h/\n# //h/:_authToken=old\n; was q8Zr2mK7vX1pL5wN9tB3.\n# the token for work\n",
			"# @auth:registry=https://h/\n# //h/:_authToken=\n; was .\n# the token for work\n"},
		"variables":  {Npmrc, "//a/:_authToken=${HIDDEN}\n//b/:_authToken=${KEPT}\n", "//b/:_authToken=${KEPT}\n"},
		"no setting": {Npmrc, "anything\n", ""},
		"UTF-16":     {Npmrc, "\xff\xfea\x00=\x001\x00", ""},
		"pip": {INI, "[global]\nindex-url = https://me:p@ss@h/simple\nextra-index-url =\n  https://token@i/\n  https://j/\n",
			"[global]\nindex-url = https://h/simple\nextra-index-url =\n  https://i/\n  https://j/\n"},
		"pypirc": {INI, "[distutils]\nindex-servers =\n  a\n[a]\npassword:\n  x\n\nusername: __token__\n", "[distutils]\nindex-servers =\n  a\n[a]\n\nusername: __token__\n"},
		"yarn": {YAML,
			"npmScopes:\n  auth:\n    npmRegistryServer: \"https://key:8443\"\n    npmAuthToken: 'x' # mine\n    npmAlwaysAuth: true\n  b: {npmAuthIdent: me:x, c: d}\nnpmAuthToken: >-\n  x\nnpmAuthIdent:\n  me:x\nz: 1\n",
			"npmScopes:\n  auth:\n    npmRegistryServer: \"https://key:8443\"\n    npmAuthToken: \"\" # mine\n    npmAlwaysAuth: true\n  b: {npmAuthIdent: \"\", c: d}\nnpmAuthToken: \"\"\nnpmAuthIdent: \"\"\nz: 1\n"},
		"cargo": {TOML,
			"[registries]\na = { index = \"ssh://git@h/i\", token = \"x\\\"y\" }\nb.token = '''\nx\n'''\ncredential-provider = \"cargo:token\"\nrev = \"0a1b2c3d4e5f6a7b8c9d\"\n",
			"[registries]\na = { index = \"ssh://git@h/i\", token = \"\" }\nb.token = \"\"\ncredential-provider = \"cargo:token\"\nrev = \"0a1b2c3d4e5f6a7b8c9d\"\n"},
		"gradle": {Properties, "org.gradle.jvmargs=-Xmx2g \\\n  -ea\nsigningKey=a\\\n  b\nmaps q8Zr2mK7vX1pL5wN9tB3\nmirror=https://h/\n",
			"org.gradle.jvmargs=-Xmx2g \\\n  -ea\nsigningKey=\nmaps \nmirror=https://h/\n"},
		"maven": {XML, "<url>https://h/</url>\n<password>\nx</password><passphrase><![CDATA[<x>]]></passphrase><a.token>${env.A}</a.token>",
			"<url>https://h/</url>\n<password></password><passphrase></passphrase><a.token>${env.A}</a.token>"},
		"nuget": {XML, `<add key="feed" value="https://h/"/><add key="ClearTextPassword" value="x"/>`,
			`<add key="feed" value="https://h/"/><add key="ClearTextPassword" value=""/>`},
		"yarn 1": {Properties, "registry \"https://h/\"\n\"//h/:_authToken\" \"x\"\n", "registry \"https://h/\"\n\"//h/:_authToken\" \n"},
	} {
		if got := Redact(c.in, c.format, func(_, variable string) bool { return variable == "KEPT" }); got != c.want {
			t.Errorf("%s: got\n%q, want\n%q", name, got, c.want)
		}
	}
}

func TestValues(t *testing.T) {
	for in, want := range map[string][]Value{
		"\ufeffexport API_KEY=\"two words\" # note\r\nNODE_ENV=production\r\nMODEL=claude-3-5-sonnet-20241022\r\n": {{"API_KEY", "two words"}},
		"DB=postgres://me:p%40ss-word@localhost/db\nURL=http://localhost:3000\n":                                   {{"DB", "p%40ss-word"}, {"DB", "p@ss-word"}},
		"A_PASSWORD=postgres\nB_KEY=your-key-here\nC_KEY=${OTHER}\nKEY_FILE=keys/server.pem\nTOKEN=short\n":        nil,
		"NEXT_PUBLIC_KEY=q8Zr2mK7vX1pL5wN9tB3\nANYTHING=q8Zr2mK7vX1pL5wN9tB4\n":                                    {{"ANYTHING", "q8Zr2mK7vX1pL5wN9tB4"}},
		"machine h login me password hunter-two\n":                                                                 {{"", "hunter-two"}},
		"//h:1/:_authToken=hunter-two\n":                                                                           {{"", "hunter-two"}},
		"{\"auths\": {\"h\": {\"auth\": \"hunter-two\"}}}\n":                                                       {{"", "hunter-two"}},
		"correct-horse-battery\n": {{"", "correct-horse-battery"}},
		"-----BEGIN CERTIFICATE-----\nq8Zr2mK7vX1pL5wN9tB3\n-----END CERTIFICATE-----\n" +
			"-----BEGIN PRIVATE KEY-----\nq8Zr2mK7vX1pL5wN9tB4==\n-----END PRIVATE KEY-----\n": {{"", "q8Zr2mK7vX1pL5wN9tB4"}},
		"\f\n\v\n": nil,
	} {
		if got := Values(in); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}

func TestCountAcrossItsSteps(t *testing.T) {
	const value = "q8Zr2mK7vX1pL5wN9tB3"
	f := NewFinder([]Print{NewPrint("a", "other"+value[5:], [16]byte{1}), NewPrint("b", value, [16]byte{2})})
	for before := 1<<20 - 2*len(value) - 1; before < 1<<20-len(value)+2; before += 3 {
		text := value + strings.Repeat(" ", before) + value
		if counts, err := f.Count(strings.NewReader(text), int64(len(text))); err != nil || len(counts) != 1 || counts[1] != 2 {
			t.Errorf("after %d bytes: %v, %v", before, counts, err)
		}
	}
}

func FuzzAnyBytes(f *testing.F) {
	f.Add("a: \"\ntoken = '''\n\"k\":{key:")
	f.Fuzz(func(t *testing.T, data string) {
		for _, v := range Values(data) {
			if len(v.Text) < MinLength {
				t.Errorf("%q is too short for a print", v.Text)
			}
		}
		for _, format := range []Format{Npmrc, INI, Properties, TOML, YAML, XML} {
			Redact(data, format, func(_, _ string) bool { return false })
		}
	})
}
