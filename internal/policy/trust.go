package policy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// ProjectFile is the name of a project's configuration, at the top of its workspace.
const ProjectFile = ".wouldbe.toml"

type project struct {
	config
	path string
	data []byte
}

func readProject(home, workspace string) (p project, err error) {
	p.path = filepath.Join(workspace, ProjectFile)
	if p.data, err = readFile(p.path); err == nil {
		p.config, err = parseConfig(p.path, p.data, home, workspace)
	}
	return p, err
}

// A trust is the user's approval of one file's exact contents.
type trust struct {
	Path string
	Sum  [sha256.Size]byte
	// Targets holds where the file's paths led, since a later checkout could turn one of them into a symlink.
	Targets []string
}

func trustFormat() store.Format[trust] { return store.Format[trust]{Name: "trust", Version: 1} }

func (p project) trustFile(state string) string {
	return filepath.Join(state, "trusted", fmt.Sprintf("%x", sha256.Sum256([]byte(p.path))))
}

func (p project) trust() trust {
	t := trust{Path: p.path, Sum: sha256.Sum256(p.data)}
	for _, r := range p.rules {
		if r.Key.IsPath() && r.Key != KeyHide {
			t.Targets = append(t.Targets, agent.Resolve(r.Value))
		}
	}
	return t
}

func (p project) trusted(state string) (bool, error) {
	t, err := trustFormat().Read(p.trustFile(state))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	now := p.trust()
	return err == nil && t.Sum == now.Sum && slices.Equal(t.Targets, now.Targets), err
}

// Trust approves the project's file as it is now, and returns its rules.
func Trust(r Request) ([]Rule, error) {
	p, err := readProject(r.Home, r.Workspace)
	if err != nil {
		return nil, err
	} else if p.data == nil {
		return nil, hint.New("there is no "+p.path, "`wouldbe policy suggest` writes one from a traced run")
	}
	if err := os.MkdirAll(filepath.Dir(p.trustFile(r.State)), 0o700); err != nil {
		return nil, err
	}
	return p.rules, trustFormat().Write(p.trustFile(r.State), p.trust())
}

// Distrust takes back Trust.
func Distrust(r Request) error {
	err := os.Remove(project{path: filepath.Join(r.Workspace, ProjectFile)}.trustFile(r.State))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
