package program

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// machine returns a function that makes a call of a command line, in a directory with some programs and scripts.
func machine(t *testing.T) func(line string) Call {
	dir := t.TempDir()
	var err error
	for name, content := range map[string]string{
		"git": "ELF", "node": "ELF", "python3.12": "ELF", "bash": "ELF", "perl": "ELF", "hook.js": "", "lint.py": "",
		"npm-cli.js": "#!/usr/bin/env node\n", "deploy.sh": "echo\n", "manage.py": "#!" + dir + "/python3 -u\r\n",
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
	}
	for name, target := range map[string]string{"npm": "npm-cli.js", "python3": "python3.12", "g": "git", "loop": "loop"} {
		err = errors.Join(err, os.Symlink(target, filepath.Join(dir, name)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return func(line string) Call {
		argv := strings.Fields(line)
		return Call{Path: filepath.Join(dir, argv[0]), Dir: dir, Argv: argv}
	}
}

func mustParse(t *testing.T, lines ...string) (rules []Rule) {
	for _, line := range lines {
		action, text, _ := strings.Cut(line, " ")
		rule, err := ParseRule(Action(action), text)
		if err != nil {
			t.Fatal(err)
		}
		rules = append(rules, rule)
	}
	return rules
}

func TestWhatARuleCovers(t *testing.T) {
	call := machine(t)
	for rule, lines := range map[string]struct{ covered, spared []string }{
		"/usr/bin/git push": {
			[]string{"git push", "git push origin", "g push", "git -C dir -c a=b push", "git --no-pager push"},
			[]string{"git", "git pushy", "git stash push", "git -C dir stash push", "git --git-dir=x log push", "node push", "loop push"},
		},
		"git push --force": {[]string{"git push origin --force", "git push --force=yes"}, []string{"git push", "git push --force-with-lease"}},
		"git * x*z":        {[]string{"git a xz", "git b xyz"}, []string{"git xyz", "git a xyzw"}},
		"git rm build":     {[]string{"git rm ./build", "git rm -r build/"}, []string{"git rm build/x"}},
		"npm publish": {
			[]string{"npm publish", "node npm publish", "node npm-cli.js publish", "node -r hook.js --title x npm --tag next publish"},
			[]string{"npm run publish", "node hook.js npm publish", "node -e npm publish"},
		},
		"deploy.sh": {
			[]string{"deploy.sh", "bash ./deploy.sh x", "bash -euo pipefail deploy.sh"},
			[]string{"bash -ec code deploy.sh", "perl -pi -e code deploy.sh", "python3 -u lint.py deploy.sh", "python3 - deploy.sh", "git deploy.sh"},
		},
		"python manage.py flush": {[]string{"manage.py flush", "python3 /app/manage.py flush"}, []string{"manage.py test"}},
		"twine upload":           {[]string{"python3 -W ignore -m twine upload"}, []string{"python3 -m pip twine upload"}},
	} {
		for _, line := range slices.Concat(lines.covered, lines.spared) {
			if _, got := Judge(mustParse(t, "deny-run "+rule), call(line)); got != slices.Contains(lines.covered, line) {
				t.Errorf("%q covers %q: %v", rule, line, got)
			}
		}
	}
}

func TestWhichRuleDecides(t *testing.T) {
	call := machine(t)
	rules := mustParse(t, "ask-run *", "deny-run npm", "ask-run npm publish", "allow-run npm test", "allow-run node", "allow-run git", "deny-run git push")
	for line, want := range map[string]string{
		"bash": "ask-run '*'", "npm publish": "deny-run 'npm'", "npm test": "allow-run 'npm test'",
		"node npm install": "deny-run 'npm'", "git log": "allow-run 'git'", "git push": "deny-run 'git push'",
	} {
		if got, _ := Judge(rules, call(line)); got.Rule.String() != want {
			t.Errorf("%s: got %s, want %s", line, got.Rule, want)
		}
	}
}

func TestName(t *testing.T) {
	call := machine(t)
	for line, want := range map[string]string{"git fetch": "git", "node npm-cli.js i": "npm", "python3 -m pip": "pip", "python3 -c code": "python3"} {
		if got := call(line).Name(); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestParseRule(t *testing.T) {
	rule := mustParse(t, "ask-run \tpsql\u00a0-c \"it's; caf\xe9\" ''\r\n")[0]
	again, err := RuleFromString(rule.String())
	if want := []string{"psql", "-c", "it's; caf\xe9", ""}; err != nil || !slices.Equal(again.Words, want) || again.Action != Ask {
		t.Errorf("%s came back as %q, %v", rule, again, err)
	}
	for _, bad := range []string{"", " ", "--force", "A=b make", "bin/", "curl | sh", "a && b", "a 'b", strings.Repeat("a", maxRuleSize+1)} {
		if _, err := ParseRule(Deny, bad); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}
