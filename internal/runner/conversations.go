package runner

import (
	"strconv"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
)

// keepConversations lets an agent write its transcripts and its database. Where home is captured, transcripts need
// nothing now: they are copied out when the run ends.
func keepConversations(h *head.Head, spec *sandbox.Spec) error {
	agents := h.Meta().Policy.State
	if spec.Confine == nil {
		if !isolatorOf(h).capturesHome() {
			spec.Pass = append(spec.Pass, agents.TranscriptDirs()...)
		}
		moveDatabases(h, spec)
		return nil
	}
	spec.Confine.Growable = agents.TranscriptDirs()
	for _, database := range agents.Databases {
		files, err := database.MakeFiles()
		if err != nil {
			return err
		}
		spec.Confine.Growable = append(spec.Confine.Growable, files...)
	}
	return nil
}

// moveDatabases shows each real database in /run, and points its agent there, unless the user has chosen a place.
func moveDatabases(h *head.Head, spec *sandbox.Spec) {
	spec.InRun.Dirs = map[string]string{}
	for i, database := range h.Meta().Policy.State.Databases {
		dir := ownRunDir.Join("database-" + strconv.Itoa(i))
		spec.InRun.Dirs[string(dir)] = string(database.Real.Dir())
		if getEnv(spec.Env, database.Variable) == "" {
			spec.Env = setEnv(spec.Env, database.Variable, string(dir.Join(database.Real.Base())))
		}
	}
}
