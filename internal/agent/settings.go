package agent

import (
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/wouldbe-cli/wouldbe/internal/secret"
)

// A SettingsFile holds a tool's settings, and may hold secrets among them. Without the file, the tool would
// quietly use its public registry, so a session gets the file without the secrets.
type SettingsFile struct {
	// Path has its symlinks resolved.
	Path   string
	Format secret.Format
	// Variable, unless it is empty, points the tool at another file in place of this one.
	Variable string
}

// UserNpmrc is where npm finds the user's settings, for Places.Paths. The first that has a value counts.
func UserNpmrc() []string {
	return []string{"${npm_config_userconfig}", "${NPM_CONFIG_USERCONFIG}", "~/.npmrc"}
}

// SettingsFiles returns the settings files that exist now. Of those with one Variable, the first is the one in force.
func SettingsFiles(at Places) (files []SettingsFile) {
	const config = "${XDG_CONFIG_HOME:-~/.config}"
	add := func(format secret.Format, variable string, written ...string) {
		for _, path := range at.Paths(written...) {
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
				continue
			}
			if path = Resolve(path); !slices.ContainsFunc(files, func(f SettingsFile) bool { return f.Path == path }) {
				files = append(files, SettingsFile{path, format, variable})
			}
		}
	}
	add(secret.Npmrc, "npm_config_userconfig", UserNpmrc()...)
	add(secret.Npmrc, "", config+"/pnpm/rc")
	add(secret.Properties, "", "~/.yarnrc", "~/.gradle/gradle.properties", "${GRADLE_USER_HOME}/gradle.properties")
	add(secret.YAML, "", "~/.yarnrc.yml")
	add(secret.INI, "PIP_CONFIG_FILE", "${PIP_CONFIG_FILE}", config+"/pip/pip.conf", "~/.pip/pip.conf")
	add(secret.INI, "", "~/.pypirc")
	add(secret.TOML, "UV_CONFIG_FILE", "${UV_CONFIG_FILE}", config+"/uv/uv.toml")
	add(secret.TOML, "", "~/.bunfig.toml", config+"/.bunfig.toml", "${CARGO_HOME:-~/.cargo}/config.toml", "${CARGO_HOME:-~/.cargo}/config")
	add(secret.XML, "", "~/.m2/settings.xml", "~/.nuget/NuGet/NuGet.Config")
	add(secret.INI, "GOENV", "${GOENV}", config+"/go/env")
	add(secret.YAML, "", "~/.condarc", "~/.gemrc")
	return files
}

// HoldsSecrets reports whether the file has anything to take out.
func (f SettingsFile) HoldsSecrets() bool {
	data, ok := ReadSmall(f.Path)
	return ok && secret.Redact(data, f.Format, func(_, variable string) bool { return variable != "" }) != data
}

// MaxSmall is the size of the largest file that ReadSmall reads.
const MaxSmall = 1 << 20

// ReadSmall returns the content of a regular file. It reports false for anything else, and never waits for a fifo.
func ReadSmall(path string) (data string, ok bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > MaxSmall {
		return "", false
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", false
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, MaxSmall))
	return string(content), err == nil
}

// NamesRegistry reports whether an environment variable tells a package manager where to fetch from.
func NamesRegistry(name string) bool {
	patterns := []string{"*_INDEX_URL", "UV_*INDEX", "*_REGISTRY", "*_registry", "*_REGISTRY_SERVER", "CARGO_REGISTRIES_*_INDEX", "GOPROXY"}
	return slices.ContainsFunc(patterns, func(p string) bool { return Match(p, name) })
}
