package runner

import (
	"context"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/outbox"
	"github.com/wouldbe-cli/wouldbe/internal/program"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// holdPushes makes git in the session take the real repository's remotes to wouldbe's remote helper.
func holdPushes(ctx context.Context, x *hiding) error {
	w := x.h.Workspace
	if !x.h.Meta().Policy.HoldPush || len(w.GitDirs) == 0 {
		return nil
	}
	remotes, err := outbox.Repository{GitDir: w.GitDirs[0], WorkDir: w.Root}.Remotes(ctx)
	if err != nil || len(remotes) == 0 {
		return err
	}
	self, err := provideSelf(x.h, x.spec, "wouldbe")
	if err != nil {
		return err
	}
	own, err := provide(x.h, x.spec, "gitconfig", outbox.RepositoryConfig(remotes))
	if err != nil {
		return err
	}
	common := w.GitDirs[len(w.GitDirs)-1]
	if x.spec.Confine != nil && common.In(w.Root) {
		common = tree.Path(x.spec.Confine.Writable[0]).Join(common.Rel(w.Root))
	}
	helper := program.Quote(self)
	if x.spec.Confine == nil {
		helper = "WOULDBE_SOCKET=" + sandbox.InsideSocketPath + " " + helper // The environment may have been cleared.
	}
	var parameters []string
	for _, setting := range outbox.GitSettings(remotes, helper, common, own) {
		x.configureGit(setting.Key, setting.Value)
		parameters = append(parameters, gitParameter(setting.Key, setting.Value))
	}
	wrapGits(x.h, x.spec, strings.Join(parameters, " "))
	x.set("GIT_LFS_SKIP_PUSH", "1") // The user's own git uploads them when the push is sent.
	return nil
}

const gitSettingsVariable = "GIT_CONFIG_PARAMETERS"

// configureGit gives git a setting as `git -c` does. Some agents remove variables with KEY in their names from
// their commands' environment, which rules out GIT_CONFIG_KEY_0.
func (x *hiding) configureGit(key, value string) {
	if x.gitSettings == "" {
		x.gitSettings = getEnv(x.withheld.Environ(x.spec.Env), gitSettingsVariable)
	}
	x.gitSettings = strings.TrimSpace(x.gitSettings + " " + gitParameter(key, value))
}

// gitParameter writes a setting as GIT_CONFIG_PARAMETERS has it.
func gitParameter(key, value string) string {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	return quote(key) + "=" + quote(value)
}
