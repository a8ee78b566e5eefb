package main

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var promise = flag.Bool("promise", false, "add what is new to testdata/surface.txt and testdata/json/keys.txt")

// TestSurface fails when a verb, flag, JSON key or exported name that was released has gone.
func TestSurface(t *testing.T) {
	const golden = "../../testdata/surface.txt"
	root := (&app{}).newRoot()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	have := commandSurface(root)
	for _, pkg := range []string{"diff", "overlay", "session", "snapshot", "tree", "tui"} {
		have = append(have, packageSurface(t, pkg)...)
	}
	have = append(have, jsonKeyNames(t)...)
	data, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if len(data) == 0 && !*promise {
		t.Fatalf("%s is empty, so it guards nothing", golden)
	}
	for line := range strings.Lines(string(data)) {
		if !slices.Contains(have, strings.TrimSpace(line)) {
			t.Errorf("gone: %s", line)
		}
	}
	if *promise && !t.Failed() {
		slices.Sort(have)
		if err := os.WriteFile(golden, []byte(strings.Join(slices.Compact(have), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func commandSurface(cmd *cobra.Command) []string {
	lines := []string{cmd.CommandPath()}
	for _, alias := range cmd.Aliases {
		lines = append(lines, cmd.CommandPath()+" as "+alias)
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		lines = append(lines, cmd.CommandPath()+" --"+f.Name)
		if f.Shorthand != "" {
			lines = append(lines, cmd.CommandPath()+" -"+f.Shorthand)
		}
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, commandSurface(sub)...)
	}
	return lines
}

// packageSurface lists a package's exported names.
func packageSurface(t *testing.T, pkg string) (lines []string) {
	files, _ := filepath.Glob("../../" + pkg + "/*.go")
	add := func(names ...string) {
		if !slices.ContainsFunc(names, func(name string) bool { return !ast.IsExported(name) }) {
			lines = append(lines, pkg+"."+strings.Join(names, "."))
		}
	}
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		var owner string
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncDecl:
				owner = ""
				add(append(receiver(n), n.Name.Name)...)
				return false
			case *ast.FuncType:
				return false
			case *ast.TypeSpec:
				owner = n.Name.Name
				add(owner)
			case *ast.ValueSpec:
				owner = ""
				for _, name := range n.Names {
					add(name.Name)
				}
			case *ast.Field:
				for _, name := range n.Names {
					add(owner, name.Name)
				}
			}
			return true
		})
	}
	return lines
}

func receiver(f *ast.FuncDecl) (name []string) {
	if f.Recv != nil {
		ast.Inspect(f.Recv.List[0].Type, func(n ast.Node) bool {
			if id, ok := n.(*ast.Ident); ok && name == nil {
				name = []string{id.Name}
			}
			return true
		})
	}
	return name
}

// jsonKeyNames lists the bare names of the keys that TestSurfaceJSON finds in the verbs' output.
func jsonKeyNames(t *testing.T) (lines []string) {
	for key := range readJSONKeys(t) {
		name := key[strings.LastIndexAny(key, " .")+1:]
		lines = append(lines, "json "+strings.TrimSuffix(name, "[]"))
	}
	return lines
}
