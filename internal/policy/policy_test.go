package policy

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// A user has a scratch home with a workspace in it, and an empty environment.
type user struct {
	*testing.T
	home     string
	warnings string
}

func newUser(t *testing.T) *user {
	u := &user{T: t, home: testenv.Dir(t)}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		t.Setenv(name, "")
	}
	u.write("ws/README", "")
	return u
}

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) path(rel string) string { return filepath.Join(u.home, rel) }

func (u *user) write(rel, content string) {
	u.check(os.MkdirAll(filepath.Dir(u.path(rel)), 0o755))
	u.check(os.WriteFile(u.path(rel), []byte(content), 0o644))
}

const userFile, projectFile = ".config/wouldbe/config.toml", "ws/" + ProjectFile

// request takes flags as KEY=VALUE.
func (u *user) request(command string, flags ...string) Request {
	u.warnings = ""
	r := Request{Home: u.home, Workspace: u.path("ws"), Dir: u.path("ws/sub"), State: u.path("state"), Command: strings.Fields(command)}
	r.Warn = func(s string) { u.warnings += s + "\n" }
	for _, flag := range flags {
		key, value, _ := strings.Cut(flag, "=")
		r.Flags = append(r.Flags, Rule{Key(key), value, "--" + key})
	}
	return r
}

func (u *user) load(command string, flags ...string) Policy {
	u.Helper()
	p, err := Load(u.request(command, flags...))
	u.check(err)
	return p
}

func (u *user) short(s string) string { return strings.ReplaceAll(s, u.home, "~") }

func (u *user) is(got []string, want string) {
	u.Helper()
	if s := u.short(strings.Join(got, " ")); s != want {
		u.Errorf("got %q, want %q", s, want)
	}
}

func (u *user) has(got, want string) {
	u.Helper()
	if !strings.Contains(u.short(got), want) {
		u.Errorf("got %q, want it to hold %q", u.short(got), want)
	}
}

func (u *user) view(p Policy) View {
	u.Helper()
	v, err := p.View(u.home, u.path("ws"))
	u.check(err)
	return v
}

func TestPlainCommandHasNoRules(t *testing.T) {
	u := newUser(t)
	u.write(".ssh/id", "dummy")
	p := u.load("make test")
	if len(p.Rules) > 0 || p.Net != Open || len(u.view(p).Hide) > 0 {
		t.Errorf("%+v", p)
	}
	u.is(p.Environ([]string{"GITHUB_TOKEN=dummy"}, u.home), "GITHUB_TOKEN=dummy")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "# café\nhide = [\n  '~/notes/',\n  \".env\", # a comment\n]\nnet = \"off\""
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for name, content := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"Latin-1": strings.ReplaceAll(clean, "é", "\xe9"), "UTF-16": string(wide),
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.write(projectFile, content)
			p := u.load("")
			u.is(append(p.Hide, p.Net.String()), "~/notes ~/ws/.env off")
			u.is([]string{p.Rules[len(p.Rules)-1].Source}, "~/ws/.wouldbe.toml:4")
		})
	}
}

func TestNamesKeepTheirBytes(t *testing.T) {
	u := newUser(t)
	const name = "/caf\xe9 \"\\\x1b\n"
	u.write(projectFile, "hide = ['/caf\xe9', "+quote(name)+"]")
	u.is(u.load("").Hide, "/caf\xe9 "+name)
}

func TestErrorsNameFileAndLine(t *testing.T) {
	for content, want := range map[string]string{
		"\n\nhide_secrets = true":                  `:3: unknown key "hide_secrets" did you mean "hide-secrets"?`,
		"net = 'off'\r\nhide = [.env]":             ":2: ",
		"hide = ['a',\n":                           ":1: ",
		"\nnet = 'of'":                             `:2: net: "of" is not one of open, off`,
		"net =\u00a0'off'":                         ":1: U+00A0",
		"net = ['off']":                            ":1: net takes one value",
		"trace = 'yes'":                            ":1: trace: ",
		"hide = [1]":                               ":1: hide takes text in quotes",
		"hide = ['']":                              `:1: hide: "" is not a path`,
		"allow = [\n'a.test',\n'a b']":             `:3: allow: "a b" is not a host`,
		"allow = 'localhost'":                      "needs a port",
		"hide = 'a'\nhide = 'b'":                   ":2: hide is already set on line 1",
		"\n[network]":                              `:2: unknown table "network"`,
		"[preset.x]\nlogin = ['a']":                `:2: unknown key "login" did you mean "logins"?`,
		"[preset.x]\ntrace = true":                 "move it above",
		"preset = 'x'":                             `:1: unknown key "preset"`,
		"undo-max-age = 'soon'":                    `:1: undo-max-age: "soon" is not a time`,
		"max-disk = '9999999TB'":                   ":1: max-disk: ",
		"hide = " + strings.Repeat("[", 1e5):       ":1: ",
		"#" + strings.Repeat("x", maxFileSize):     ": too large: the limit is 1 MB",
		strings.Repeat("a.", 1e5) + "a = 1":        ":1: keys are nested",
		"timeout = 1979-05-27T07:32:00Z\nhide='a'": ":1: timeout takes strings",
	} {
		u := newUser(t)
		u.write(projectFile, content)
		if _, err := Load(u.request("")); err == nil {
			t.Errorf("%.40q is taken", content)
		} else {
			u.has(err.Error(), "~/ws/.wouldbe.toml:")
			u.has(err.Error()+" "+hint.Of(err), want)
		}
	}
}

func TestFifoIsRefused(t *testing.T) {
	u := newUser(t)
	u.check(syscall.Mkfifo(u.path(projectFile), 0o644))
	if _, err := Load(u.request("")); err == nil {
		t.Error("no error")
	}
}

func TestSettings(t *testing.T) {
	u := newUser(t)
	s, err := LoadSettings(u.home)
	if err != nil || s.UndoMaxAge != 14*24*time.Hour || s.UndoMaxSize != 5e9 || s.CheckpointBudget != 2e9 {
		t.Error(s, err)
	}
	u.write(userFile, "backend = 'copy'\nundo-max-age = '1.5d'\nundo-max-size = '2 GiB'\ncheckpoint-budget = 1_000\nscratch = ['~/c/']\nnet = 'off'")
	s, err = LoadSettings(u.home)
	if err != nil || s.Backend != "copy" || s.UndoMaxAge != 36*time.Hour || s.UndoMaxSize != 2<<30 || s.CheckpointBudget != 1000 {
		t.Error(s, err)
	}
	u.is(s.Scratch, "~/c")
}

func TestUntrustedProjectOnlyTightens(t *testing.T) {
	u := newUser(t)
	u.write(userFile, "net = 'allow'\ntimeout = '1h'\nmax-disk = '1GB'\nhide-home = true")
	loose := "pass = '~/docs'\ncapture = '/srv'\nreveal = '~/.ssh'\nreveal-env = '*'\nallow = '*'\npublish = 80\nnet = 'ask'\nagent = 'none'\n" +
		"timeout = 0\nhide-home = false\nhide-secrets = false\nno-rename-trap = true\n"
	u.write(projectFile, loose+"hide = '.env'\ndeny = 'a.test'\nmax-disk = '1MB'\nbackend = 'copy'\n[preset.claude]\npass = ['~']")
	p := u.load("claude")
	for _, r := range p.Rules {
		if strings.Contains(r.Source, ProjectFile) != slices.Contains([]Key{KeyHide, KeyDeny, KeyMaxDisk}, r.Key) || r.Value == u.home {
			t.Errorf("in force: %v", r)
		}
	}
	u.has(u.warnings, "ignoring pass, capture")
	u.has(u.warnings, ":16: backend is ignored")

	_, err := Trust(u.request(""))
	u.check(err)
	u.is(u.load("claude").Pass, "~/docs")
	u.check(os.Symlink(".ssh", u.path("docs")))
	u.write(".ssh/id", "dummy")
	u.is(u.load("").Pass, "")
	u.check(os.Remove(u.path("docs")))
	u.is(u.load("").Pass, "~/docs")
	u.write(projectFile, loose)
	u.is(u.load("").Pass, "")

	_, err = Trust(u.request(""))
	u.check(err)
	u.check(Distrust(u.request("")))
	u.is(u.load("").Pass, "")
}

func TestNetworkMode(t *testing.T) {
	for _, c := range []struct{ file, flags, want string }{
		{"", "allow=a.test", "allow a.test"},
		{"allow = 'a.test'", "", "allow a.test"},
		{"net = 'ask'", "allow=a.test", "ask a.test"},
		{"net = 'off'", "allow=a.test", "allow a.test"},
		{"allow = 'a.test'", "net=open", "open a.test"},
		{"allow = 'a.test'", "deny=A.test", "allow"},
		{"", "deny=a.test", "allow *"},
		{"deny = 'a.test'", "allow=b.test", "allow b.test"},
		{"", "net=off deny=a.test", "off"},
	} {
		u := newUser(t)
		u.write(userFile, c.file)
		p := u.load("", strings.Fields(c.flags)...)
		u.is(append([]string{p.Net.String()}, p.Allow...), c.want)
	}
}

func TestResumeKeepsThePolicy(t *testing.T) {
	u := newUser(t)
	p := u.load("sh", "hide=a", "net=off")
	u.write(userFile, "net = 'open'\npass = '~'")
	p, err := p.Resume(u.request("sh", "hide=b"))
	u.check(err)
	u.is(slices.Concat(p.Hide, p.Pass, []string{p.Net.String()}), "~/ws/sub/a ~/ws/sub/b off")
}
