package packages

import (
	"strings"

	"golang.org/x/mod/modfile"
)

func readGoMod(data []byte, into inventory) error {
	file, err := modfile.Parse("go.mod", data, nil)
	if err != nil {
		return err
	}
	sources := map[string]string{}
	for _, replace := range file.Replace {
		sources[replace.Old.Path] += replace.New.String()
	}
	for _, required := range file.Require {
		into.add(required.Mod.Path, required.Mod.Version, release{source: required.Mod.Path + " " + sources[required.Mod.Path]})
	}
	return nil
}

// readGoSum leaves out the modules of which only the go.mod is needed, since none of their code is built.
func readGoSum(data []byte, into inventory) error {
	for line := range strings.Lines(string(data)) {
		if fields := strings.Fields(line); len(fields) == 3 && !strings.HasSuffix(fields[1], "/go.mod") {
			into.add(fields[0], fields[1], release{checksum: fields[2]})
		}
	}
	return nil
}
