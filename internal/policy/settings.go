package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/snapshot"
)

const presetTable = "preset"

// Settings are the keys of the user's configuration that are not part of a session's policy.
type Settings struct {
	Backend          string
	Frozen           bool
	UndoMaxAge       time.Duration
	UndoMaxSize      int64
	CheckpointBudget int64
	// Scratch lists more cache directories, as absolute paths.
	Scratch []string
	// Rebase is nil if the key is not set.
	Rebase *bool
	// Notify is a program and its arguments, or is empty.
	Notify            []string
	NotifyTimeout     time.Duration
	Bell, AutoPublish bool
}

// UserFile returns the path of the configuration of the user whose home directory is home.
func UserFile(home string) string {
	dir := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join("/", home, ".config")
	}
	return filepath.Join(dir, "wouldbe", "config.toml")
}

// LoadSettings reads the settings of the user whose home directory is home. Without a
// configuration file it costs one system call.
func LoadSettings(home string) (Settings, error) {
	s := Settings{UndoMaxAge: 14 * 24 * time.Hour, UndoMaxSize: 5e9, CheckpointBudget: 2e9}
	s.NotifyTimeout, s.Bell, s.AutoPublish = 30*time.Second, true, true
	entries, err := readEntries(UserFile(home))
	if err != nil {
		return s, err
	}
	for _, e := range entries {
		if err := s.set(e, home); err != nil {
			return s, err
		}
	}
	return s, nil
}

func readEntries(path string) ([]entry, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

func settingNames() []string {
	return []string{
		"backend", frozenKey, "rebase", "undo-max-age", "undo-max-size", "checkpoint-budget", "scratch",
		"notify", "notify-timeout", "bell", "auto-publish",
	}
}

// set takes in an entry if it is a setting.
func (s *Settings) set(e entry, home string) error {
	if !isSetting(e) {
		return nil
	}
	if e.name() == "scratch" {
		for _, v := range e.values {
			path, err := absolute(v.text, home, home)
			if err != nil {
				return v.errorf("scratch: %w", err)
			}
			s.Scratch = append(s.Scratch, path)
		}
		return nil
	}
	if e.name() == "notify" {
		return s.setNotify(e, home)
	}
	v, err := e.one()
	if err != nil {
		return err
	}
	switch e.name() {
	case "backend":
		s.Backend = v.text
		err = oneOf(v.text, BackendNames()...)
	case "rebase":
		s.Rebase = new(v.text == "true")
		err = oneOf(v.text, "true", "false")
	case frozenKey:
		s.Frozen = v.text == "true"
		err = oneOf(v.text, "true", "false")
	case "bell":
		s.Bell = v.text == "true"
		err = oneOf(v.text, "true", "false")
	case "auto-publish":
		s.AutoPublish = v.text == "true"
		err = oneOf(v.text, "true", "false")
	case "notify-timeout":
		if s.NotifyTimeout, err = parseDuration(v.text); err == nil && s.NotifyTimeout == 0 {
			err = errors.New("the program needs some time, such as 30s")
		}
	case "undo-max-age":
		s.UndoMaxAge, err = parseDuration(v.text)
	case "undo-max-size":
		s.UndoMaxSize, err = parseSize(v.text)
	case "checkpoint-budget":
		s.CheckpointBudget, err = parseSize(v.text)
	}
	if err != nil {
		return v.errorf("%s: %w", e.name(), err)
	}
	return nil
}

func (s *Settings) setNotify(e entry, home string) error {
	const example = `write a program and its arguments, as in: notify = ["sh", "-c", 'notify-send "$WOULDBE_MESSAGE"']`
	s.Notify = nil
	for _, v := range e.values {
		if v.kind == unstable.Bool || strings.ContainsRune(v.text, 0) {
			return hint.With(v.errorf("notify cannot take %q", v.text), example)
		}
		s.Notify = append(s.Notify, v.text)
	}
	switch {
	case len(s.Notify) == 0:
	case s.Notify[0] == "":
		return hint.With(e.errorf("notify names no program"), example)
	case !e.isList && strings.Contains(s.Notify[0], " "):
		return hint.With(e.errorf("notify takes a list, since no shell splits its words"), example)
	case strings.Contains(s.Notify[0], "/"):
		path, err := absolute(s.Notify[0], home, home)
		if err != nil {
			return e.errorf("notify: %w", err)
		}
		s.Notify[0] = path
	}
	return nil
}

func isSetting(e entry) bool { return slices.Contains(settingNames(), e.name()) }

func oneOf(word string, choices ...string) error {
	if slices.Contains(choices, word) {
		return nil
	}
	return fmt.Errorf("%q is not one of %s", word, strings.Join(choices, ", "))
}

// absolute resolves a leading ~ or $HOME against home, and a relative path against dir.
func absolute(path, home, dir string) (string, error) {
	first, rest, _ := strings.Cut(path, "/")
	switch {
	case path == "" || strings.ContainsRune(path, 0):
		return "", fmt.Errorf("%q is not a path", path)
	case first == "~" || first == "$HOME" || first == "${HOME}":
		if !filepath.IsAbs(home) {
			return "", errors.New("~ has no meaning while HOME is not set")
		}
		return filepath.Join(home, rest), nil
	case first == "":
		return filepath.Clean(path), nil
	}
	return filepath.Join(dir, path), nil
}

// BackendNames returns the ways to ask for a back end: "auto", and then each one's name.
func BackendNames() []string {
	return []string{"auto", string(snapshot.Overlay), string(snapshot.Btrfs), string(snapshot.ZFS), string(snapshot.Copy)}
}
