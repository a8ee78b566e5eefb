package pnpm

import (
	"os"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/tree"
)

func write(t *testing.T, path tree.Path, text string) {
	t.Helper()
	if err := os.MkdirAll(string(path.Dir()), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(string(path), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestStoresFollowEachVersionsSettings(t *testing.T) {
	const usual = "~/.local/share/pnpm/store"
	for _, c := range []struct{ file, text, variable, old, current string }{
		{old: usual, current: usual},
		{variable: "PNPM_HOME=~/p", old: "~/p/store", current: "~/p/store"},
		{variable: "XDG_DATA_HOME=~/d", old: "~/d/pnpm/store", current: "~/d/pnpm/store"},
		{variable: "NPM_CONFIG_STORE_DIR=/s/v10", old: "/s", current: usual},
		{variable: "pnpm_config_store_dir=/s", old: usual, current: "/s"},
		{file: ".npmrc", text: "\ufeffstore-dir = ${HOME}/s ; mine\r\n#store-dir=/no\r\n", old: "~/s", current: usual},
		{file: "ws/.npmrc", text: "store-dir=../s", old: "~/s", current: usual},
		{file: ".config/pnpm/rc", text: "store-dir=~/s", old: "~/s", current: usual},
		{file: ".config/pnpm/config.yaml", text: "storeDir: '/a b' # mine", old: usual, current: "/a b"},
		{file: "ws/pnpm-workspace.yaml", text: "storeDir: /s\n", old: "/s", current: "/s"},
	} {
		home := tree.Path(t.TempDir())
		expand := func(s string) string { return strings.Replace(s, "~", string(home), 1) }
		write(t, home.Join("ws/package.json"), "{}")
		if c.file != "" {
			write(t, home.Join(c.file), c.text)
		}
		stores := User{Home: home, Env: []string{"HOME=" + string(home), expand(c.variable)}}.Stores(home.Join("ws"))
		if string(stores[0].Dir) != expand(c.old) || string(stores[1].Dir) != expand(c.current) {
			t.Errorf("%+v: got %+v", c, stores)
		}
	}
}

func TestStandInsAreUndoneExactly(t *testing.T) {
	standIns := []StandIn{{Real: "/old", Dir: "/private/store", Old: true}, {Real: "/current", Dir: "/private/store"}}
	workspace, outside := tree.Path(t.TempDir()), tree.Path(t.TempDir())
	files := map[tree.Path][2]string{
		workspace:               {"a: /old/v3\nstoreDir: /old/v3\nb: 1\n", "a: /old/v3\nstoreDir: /private/store/v3\nb: 1\n"},
		workspace.Join("a/b"):   {"{\n  \"storeDir\": \"/current/v11\",\n}", "{\n  \"storeDir\": \"/private/store/v11\",\n}"},
		workspace.Join("other"): {"storeDir: /other/v10\n", "storeDir: /other/v10\n"},
		outside:                 {"storeDir: /old/v3\n", "storeDir: /old/v3\n"},
	}
	for project, texts := range files {
		write(t, project.Join(modulesFile), texts[0])
	}
	write(t, workspace.Join("linked/pnpm-lock.yaml"), "")
	if err := os.Symlink(string(outside.Join("node_modules")), string(workspace.Join("linked/node_modules"))); err != nil {
		t.Fatal(err)
	}
	for i, use := range []func(tree.Path, []StandIn) error{UseStandIns, UseRealStores} {
		if err := use(workspace, standIns); err != nil {
			t.Fatal(err)
		}
		for project, texts := range files {
			if got, want := readFile(project.Join(modulesFile)), texts[1-i]; got != want {
				t.Errorf("step %d, %s: got %q, want %q", i, project, got, want)
			}
		}
	}
}
