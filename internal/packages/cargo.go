package packages

import (
	"cmp"
	"fmt"

	"github.com/pelletier/go-toml/v2"
)

// readTOMLLock reads Cargo's lockfile, and those of Poetry and uv, which have the same shape.
func readTOMLLock(data []byte, into inventory) error {
	var lock struct {
		Package []struct {
			Name, Version, Checksum string
			// Source is a string for Cargo, and a table for the others.
			Source any
		}
	}
	err := toml.Unmarshal(data, &lock)
	for _, p := range lock.Package {
		into.add(p.Name, p.Version, release{source: fmt.Sprint(p.Source), checksum: p.Checksum})
	}
	return err
}

// cargoTables are the tables of dependencies in one part of a Cargo.toml. Each value is a version, or a table.
type cargoTables struct {
	Dependencies map[string]any
	Dev          map[string]any `toml:"dev-dependencies"`
	Build        map[string]any `toml:"build-dependencies"`
}

func (t cargoTables) addTo(inv inventory) {
	for _, table := range []map[string]any{t.Dependencies, t.Dev, t.Build} {
		for name, wanted := range table {
			version, _ := wanted.(string)
			details, _ := wanted.(map[string]any)
			detail := func(key string) string {
				value, _ := details[key].(string)
				return value
			}
			source := fmt.Sprint([]string{detail("git"), detail("rev"), detail("branch"), detail("tag"), detail("path"), detail("registry"), detail("package")})
			inv.add(name, cmp.Or(version, detail("version"), detail("git"), detail("path")), release{source: source})
		}
	}
}

func readCargoManifest(data []byte, into inventory) error {
	var manifest struct {
		cargoTables
		Workspace cargoTables
		Target    map[string]cargoTables
	}
	err := toml.Unmarshal(data, &manifest)
	manifest.addTo(into)
	manifest.Workspace.addTo(into)
	for _, tables := range manifest.Target {
		tables.addTo(into)
	}
	return err
}
