package runner

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/secret"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxRememberedPaths bounds the hidden paths that a session stores. A glob can match any number.
const maxRememberedPaths = 1000

// A hiding is what one run keeps from its command.
type hiding struct {
	h    *head.Head
	spec *sandbox.Spec
	// given is the environment before the policy was applied to it.
	given    []string
	withheld policy.Withheld
	// redacted lists the files that are shown without their secrets, and intact the hidden ones that had none.
	redacted, intact []string
	// tokenFiles are hidden besides what the policy hides, and npmrcLines are added to the copy of the user's .npmrc.
	tokenFiles []string
	npmrcLines string
	// gitSettings is the value for GIT_CONFIG_PARAMETERS, or "".
	gitSettings string
}

func newHiding(h *head.Head, spec *sandbox.Spec) *hiding {
	return &hiding{h: h, spec: spec, given: spec.Env}
}

// set gives a variable to this run's commands.
func (x *hiding) set(name, value string) { x.withheld.Env = append(x.withheld.Env, name+"="+value) }

// finish gives the command copies of the settings files that view hides, and stores what was withheld.
func (x *hiding) finish(view policy.View) error {
	for _, file := range view.Settings {
		if err := x.showWithoutSecrets(file); err != nil {
			return err
		}
	}
	if x.gitSettings != "" {
		x.set(gitSettingsVariable, x.gitSettings)
	}
	x.spec.Env = x.withheld.Environ(x.spec.Env)
	x.withheld.Paths = view.Hide[:min(len(view.Hide), maxRememberedPaths)]
	if p := x.h.Meta().Policy; len(x.withheld.Paths)+len(x.withheld.Env)+len(p.Withheld.Paths)+len(p.Withheld.Env) > 0 {
		p.Withheld = x.withheld
		x.h.SetPolicy(p)
	}
	x.announce(view)
	return nil
}

func (x *hiding) showWithoutSecrets(file agent.SettingsFile) error {
	// The session may have a version of its own, from a run that hid nothing.
	n, err := x.h.View().Stat(tree.Path(file.Path))
	if err != nil || n.Kind != tree.File || n.Size > agent.MaxSmall {
		return nil // The file stays hidden whole.
	}
	data, err := n.Bytes()
	if err != nil {
		return nil
	}
	shown := secret.Redact(string(data), file.Format, func(_, variable string) bool {
		return variable != "" && hasVariable(x.spec.Env, variable)
	})
	if file.Format == secret.Npmrc && file.Variable != "" && x.npmrcLines != "" {
		shown += "\n" + x.npmrcLines
	}
	copied, err := x.showCopy(file, shown)
	if copied && shown == string(data) {
		x.intact = append(x.intact, file.Path)
	} else if copied && shown != "" {
		x.redacted = append(x.redacted, file.Path)
	}
	return err
}

// showCopy gives a hidden file other content. Without namespaces nothing can be mounted, so it points the file's
// tool at a copy, and reports false if the tool has no variable for that.
func (x *hiding) showCopy(file agent.SettingsFile, data string) (bool, error) {
	if x.spec.Confine == nil {
		if x.spec.HideAs == nil {
			x.spec.HideAs = map[string]string{}
		}
		x.spec.HideAs[file.Path] = data
		return true, nil
	}
	if file.Variable == "" || hasVariable(x.withheld.Env, file.Variable) {
		return false, nil
	}
	path, err := provide(x.h, x.spec, strings.ToLower(file.Variable), data)
	x.withheld.Env = append(x.withheld.Env, file.Variable+"="+path, strings.ToUpper(file.Variable)+"="+path)
	return true, err
}

func hasVariable(env []string, name string) bool {
	return slices.ContainsFunc(env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
}

// announce has one line say what is hidden, just before the command starts.
func (x *hiding) announce(view policy.View) {
	p := x.h.Meta().Policy
	hidesNothing := len(view.Hide)+len(p.HideEnv) == 0 && !p.HideSecrets
	if hidesNothing || x.h.Name == head.Throwaway {
		return
	}
	line := x.describe(view)
	if line == "" {
		return
	}
	mounted := x.spec.Mounted
	x.spec.Mounted = func(root *os.File) {
		if mounted != nil {
			mounted(root)
		}
		x.h.Workspace.Warn(line)
	}
}

func (x *hiding) describe(view policy.View) string {
	var whole, redacted []string
	for _, path := range view.Hide {
		inAnother := slices.ContainsFunc(view.Hide, func(dir string) bool { return tree.Path(path).Below(tree.Path(dir)) })
		switch {
		case inAnother || slices.Contains(x.intact, path) || !disk.Exists(tree.Path(path)):
		case slices.Contains(x.redacted, path):
			redacted = append(redacted, x.shortName(tree.Path(path)))
		default:
			whole = append(whole, x.shortName(tree.Path(path)))
		}
	}
	var variables []string
	for _, name := range x.h.Meta().Policy.HiddenVariables(x.given) {
		variables = append(variables, "$"+name)
	}
	var parts []string
	for _, list := range [][2]string{{"", some(whole)}, {"", some(variables)}, {"the secrets in ", some(redacted)}} {
		if list[1] != "" {
			parts = append(parts, list[0]+list[1])
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "hidden: " + strings.Join(parts, "; ")
}

func (x *hiding) shortName(p tree.Path) string {
	switch home := x.h.Meta().Home; {
	case p == home:
		return "home"
	case p.Below(cmp.Or(home, p)) && !p.In(x.h.Workspace.Root):
		return "~/" + p.Rel(home)
	}
	return x.h.Workspace.DisplayPath(p)
}

// some lists the first few names, and counts the rest.
func some(names []string) string {
	const most = 4
	var listed []string
	for _, name := range names {
		if name = text.Quote(name); !slices.Contains(listed, name) {
			listed = append(listed, name)
		}
	}
	if len(listed) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(listed[:most], ", "), len(listed)-most)
	}
	return strings.Join(listed, ", ")
}
