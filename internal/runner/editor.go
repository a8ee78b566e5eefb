package runner

import (
	"context"
	"os"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
)

// ShareEditorServers gives a running session the directories in which editors keep their servers for all sessions.
// They are not the real home's, where a session could plant a program that later runs outside any.
func ShareEditorServers(ctx context.Context, handle *head.Handle) error {
	h, err := oplog.LockAndRecover(ctx, handle)
	if err != nil {
		return err
	}
	defer h.Unlock()
	// What a guest planted in those directories would run on the host's kernel, in other sessions.
	if !isolatorOf(h).capturesHome() || h.Meta().Policy.VM {
		return nil
	}
	sources := map[string]string{}
	for _, dir := range head.EditorServerDirs(h) {
		shared := string(h.Workspace.StateDir.EditorsDir().Join(dir.Base()))
		if err := os.MkdirAll(shared, 0o700); err != nil {
			return err
		}
		sources[string(dir)] = shared
	}
	client, err := sandbox.Dial(string(h.Dir.ControlSocket()))
	if err != nil {
		return err
	}
	defer client.Close()
	return client.AddBinds(sources)
}
