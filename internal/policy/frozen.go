package policy

import "slices"

// frozenKey is the one setting that a project's configuration may turn on too, since it gives a command nothing more.
const frozenKey = "frozen"

// ProjectIsFrozen reports whether the workspace's own configuration asks for frozen sessions. A file that
// cannot be read does not; the run reports what is wrong with it.
func ProjectIsFrozen(home, workspace string) bool {
	p, err := readProject(home, workspace)
	return err == nil && slices.ContainsFunc(p.settings, turnsFrozenOn)
}

func turnsFrozenOn(e entry) bool { return e.name() == frozenKey && e.values[0].text == "true" }
