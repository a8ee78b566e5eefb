package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

const (
	jsonScenario = "../../testdata/json/scenario.txtar"
	jsonKeysFile = "../../testdata/json/keys.txt"
	// absent counts as a type of a key that some objects lack.
	absent = "absent"
)

var jsonBinary = flag.String("json-binary", "", "the wouldbe `PROGRAM` that TestSurfaceJSON runs, in place of this build")

// jsonKeys maps a verb and a key, as in "status: changes[].path", to the key's JSON types, sorted.
type jsonKeys map[string][]string

// TestSurfaceJSON runs every verb that takes --json. It fails when a verb no longer prints a released
// key at the same nesting, or prints it with another type, or leaves out one that was always there.
func TestSurfaceJSON(t *testing.T) {
	if err := sandbox.Available(); err != nil {
		testenv.Missing(t, err.Error())
	}
	testenv.NeedTool(t, "git", "python3", "setarch")
	released, printed := readJSONKeys(t), runJSONScenario(t)
	if t.Failed() {
		return
	}
	for _, complaint := range jsonBreaks(released, printed) {
		t.Error(complaint)
	}
	for _, line := range commandSurface((&app{}).newRoot()) {
		verb, takesJSON := strings.CutSuffix(strings.TrimPrefix(line, "wouldbe "), " --json")
		if takesJSON && printed[verb+": version"] == nil && *jsonBinary == "" {
			t.Errorf("%s takes --json; add it to %s", verb, jsonScenario)
		}
	}
	if *promise && !t.Failed() {
		maps.Copy(printed, released)
		writeJSONKeys(t, printed)
	}
}

// jsonBreaks lists the differences that could break a script. A key may stop being null or absent.
func jsonBreaks(released, printed jsonKeys) (complaints []string) {
	for _, key := range slices.Sorted(maps.Keys(released)) {
		was, is := released[key], printed[key]
		gained := slices.ContainsFunc(is, func(kind string) bool { return !slices.Contains(was, kind) })
		lost := slices.ContainsFunc(was, func(kind string) bool { return kind != "null" && kind != absent && !slices.Contains(is, kind) })
		switch {
		case is == nil:
			complaints = append(complaints, "gone: "+key)
		case gained || lost:
			complaints = append(complaints, fmt.Sprintf("changed: %s was %v and is %v", key, was, is))
		}
	}
	return complaints
}

// runJSONScenario returns the keys that the scenario's verbs print. In the scenario,
// `json VERB [ARG...]` runs a verb with --json, and `! json` runs one that must print the error object.
// $WRAPPER, if set, is the program that starts the verb.
func runJSONScenario(t *testing.T) jsonKeys {
	outputs := map[string][]any{}
	params := scriptParams(t, "", testenv.Dir(t))
	params.Files = []string{jsonScenario}
	params.Cmds["json"] = func(ts *testscript.TestScript, mustFail bool, args []string) {
		cmd, rest, err := (&app{}).newRoot().Find(args)
		ts.Check(err)
		verb := strings.TrimPrefix(cmd.CommandPath(), "wouldbe ")
		argv := slices.Concat(strings.Fields(ts.Getenv("WRAPPER")), strings.Fields(cmd.CommandPath()), []string{"--json"}, rest)
		exitErr := ts.Exec(argv[0], argv[1:]...) // A verb may report as usual and exit 1.
		var output map[string]any
		if err := json.Unmarshal([]byte(ts.ReadFile("stdout")), &output); err != nil {
			ts.Fatalf("no JSON object was printed: %v (%v)", err, exitErr)
		}
		if _, failed := output["error"]; failed != mustFail {
			ts.Fatalf("printed an error object: %t, want %t", failed, mustFail)
		}
		if mustFail {
			verb = "any failure"
		}
		outputs[verb] = append(outputs[verb], output)
	}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("NOT_UTF8", "\xff")
		if err := useJSONBinary(t, env); err != nil {
			return err
		}
		return setup(env)
	}
	// A script runs as a parallel subtest, and Run waits for it.
	t.Run("run", func(t *testing.T) { testscript.Run(t, params) })
	printed := jsonKeys{}
	for verb, objects := range outputs {
		printed.addMembers(verb+": ", objects)
	}
	return printed
}

// useJSONBinary puts the program that -json-binary names first on a script's PATH.
func useJSONBinary(t *testing.T, env *testscript.Env) error {
	if *jsonBinary == "" {
		return nil
	}
	dir := testenv.Dir(t)
	env.Setenv("PATH", dir+":"+env.Getenv("PATH"))
	return os.Symlink(*jsonBinary, filepath.Join(dir, "wouldbe"))
}

// addMembers records the members of those values that are objects.
func (keys jsonKeys) addMembers(prefix string, values []any) {
	members, objects := map[string][]any{}, 0
	for _, value := range values {
		if object, ok := value.(map[string]any); ok {
			objects++
			for name, member := range object {
				members[name] = append(members[name], member)
			}
		}
	}
	for name, found := range members {
		if len(found) < objects {
			keys[prefix+name] = []string{absent}
		}
		keys.add(prefix+name, found)
	}
}

// add records all the values that one key had, and what is nested in them.
func (keys jsonKeys) add(key string, values []any) {
	var elements []any
	for _, value := range values {
		keys[key] = append(keys[key], jsonType(value))
		if array, ok := value.([]any); ok {
			elements = append(elements, array...)
		}
	}
	slices.Sort(keys[key])
	keys[key] = slices.Compact(keys[key])
	keys.addMembers(key+".", values)
	if len(elements) > 0 {
		keys.add(key+"[]", elements)
	}
}

func jsonType(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case float64:
		return "number"
	case bool:
		return "boolean"
	}
	return "null"
}

func readJSONKeys(t *testing.T) jsonKeys {
	data, err := os.ReadFile(jsonKeysFile)
	if err != nil {
		t.Fatal(err)
	}
	keys := jsonKeys{}
	for line := range strings.Lines(string(data)) {
		key, kinds, ok := strings.Cut(strings.TrimSpace(line), " = ")
		if !ok {
			t.Fatalf("%s: %q is not of the form VERB: KEY = TYPE", jsonKeysFile, line)
		}
		keys[key] = strings.Split(kinds, " or ")
	}
	if len(keys) == 0 && !*promise {
		t.Fatalf("%s is empty, so it guards nothing", jsonKeysFile)
	}
	return keys
}

func writeJSONKeys(t *testing.T, keys jsonKeys) {
	var data []byte
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		data = fmt.Appendf(data, "%s = %s\n", key, strings.Join(keys[key], " or "))
	}
	if err := os.WriteFile(jsonKeysFile, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestJSONBreaks(t *testing.T) {
	keysOf := func(status, log string) jsonKeys {
		keys := jsonKeys{}
		for verb, text := range map[string]string{"status": status, "log": log} {
			var outputs []any
			if err := json.Unmarshal([]byte("["+text+"]"), &outputs); err != nil {
				t.Fatal(err)
			}
			keys.addMembers(verb+": ", outputs)
		}
		return keys
	}
	released := keysOf(`{"id":1}`, `{}`)
	for _, c := range []struct{ name, status, log, want string }{
		{"added", `{"id":1,"new":true}`, `{"id":"a"}`, ""},
		{"moved to another verb", `{}`, `{"id":1}`, "gone: status: id"},
		{"nested", `{"entry":{"id":1}}`, `{}`, "gone: status: id"},
		{"another type", `{"id":"1"}`, `{}`, "changed: status: id was [number] and is [string]"},
		{"sometimes left out", `{"id":1},{}`, `{}`, "changed: status: id was [number] and is [absent number]"},
	} {
		if got := strings.Join(jsonBreaks(released, keysOf(c.status, c.log)), "\n"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
