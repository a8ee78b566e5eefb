package main

import (
	"fmt"
	"go/constant"
	"go/format"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
)

const baselineHeader = "The Go declarations of one release, written by `make promise`. Never edit this file.\n\n"

// formatBaseline prints the exported declarations of the public packages, and the module's other types
// that those declarations mention.
func formatBaseline(m *module) ([]byte, error) {
	b := &baselineWriter{module: m, files: map[string]*stubFile{}}
	for _, pkg := range m.public {
		b.file(pkg)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				b.declare(object)
			}
		}
	}
	archive := &txtar.Archive{Comment: []byte(baselineHeader)}
	for _, path := range slices.Sorted(maps.Keys(b.files)) {
		source, err := b.files[path].source()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		archive.Files = append(archive.Files, txtar.File{Name: path, Data: source})
	}
	return txtar.Format(archive), nil
}

type baselineWriter struct {
	module *module
	files  map[string]*stubFile // by import path
}

// A stubFile has one package's declarations, without function bodies.
type stubFile struct {
	pkg          *types.Package
	imports      map[string]bool
	declarations map[string]string // by name
}

func (b *baselineWriter) file(pkg *types.Package) *stubFile {
	if b.files[pkg.Path()] == nil {
		b.files[pkg.Path()] = &stubFile{pkg: pkg, imports: map[string]bool{}, declarations: map[string]string{}}
	}
	return b.files[pkg.Path()]
}

func (f *stubFile) source() ([]byte, error) {
	text := fmt.Appendf(nil, "package %s\n\n", f.pkg.Name())
	for _, path := range slices.Sorted(maps.Keys(f.imports)) {
		text = fmt.Appendf(text, "import %q\n", path)
	}
	for _, name := range slices.Sorted(maps.Keys(f.declarations)) {
		text = fmt.Appendf(text, "\n%s\n", f.declarations[name])
	}
	return format.Source(text)
}

// qualify returns the name by which the file refers to a package, and imports that package.
func (f *stubFile) qualify(pkg *types.Package) string {
	if pkg == f.pkg {
		return ""
	}
	f.imports[pkg.Path()] = true
	return pkg.Name()
}

// declare adds an object to its package's file, unless it is there already or belongs to another module.
func (b *baselineWriter) declare(object types.Object) {
	if !b.module.contains(object.Pkg()) {
		return
	}
	f := b.file(object.Pkg())
	if _, seen := f.declarations[object.Name()]; seen {
		return
	}
	f.declarations[object.Name()] = "" // A type may mention itself.
	f.declarations[object.Name()] = b.declaration(f, object)
}

func (b *baselineWriter) declaration(f *stubFile, object types.Object) string {
	switch object := object.(type) {
	case *types.Const:
		if basic, ok := object.Type().(*types.Basic); ok && basic.Info()&types.IsUntyped != 0 {
			return fmt.Sprintf("const %s = %s", object.Name(), literal(object))
		}
		return fmt.Sprintf("const %s %s = %s", object.Name(), b.typeText(f, object.Type()), literal(object))
	case *types.Func:
		return "func " + b.signature(f, object)
	case *types.TypeName:
		if alias, ok := object.Type().(*types.Alias); ok {
			return fmt.Sprintf("type %s%s = %s", object.Name(), b.typeParams(f, alias.TypeParams()), b.typeText(f, alias.Rhs()))
		}
		return b.definedType(f, object.Type().(*types.Named))
	}
	return fmt.Sprintf("var %s %s", object.Name(), b.typeText(f, object.Type()))
}

// literal spells a constant's value so that an untyped constant keeps its kind.
func literal(c *types.Const) string {
	value := c.Val()
	switch c.Type() {
	case types.Typ[types.UntypedRune]:
		return `'\x00' + ` + value.ExactString()
	case types.Typ[types.UntypedFloat]:
		return "1.0 * " + value.ExactString()
	}
	if value.Kind() == constant.Float {
		return "1.0 * " + value.ExactString() // The exact form is a fraction, such as 1/2.
	}
	return value.ExactString()
}

// definedType prints a type and its methods.
func (b *baselineWriter) definedType(f *stubFile, named *types.Named) string {
	var underlying string
	if structure, ok := named.Underlying().(*types.Struct); ok {
		underlying = b.structText(f, structure)
	} else {
		underlying = b.typeText(f, named.Underlying())
	}
	var methods []string
	for method := range named.Methods() {
		if method.Exported() {
			receiver := b.typeText(f, method.Signature().Recv().Type())
			methods = append(methods, fmt.Sprintf("\nfunc (%s) %s", receiver, b.signature(f, method)))
		}
	}
	slices.Sort(methods)
	return fmt.Sprintf("type %s%s %s\n%s", named.Obj().Name(), b.typeParams(f, named.TypeParams()), underlying, strings.Join(methods, ""))
}

// structText prints the fields that another package can reach. One blank field stands for all the
// private ones, and keeps the one thing that they decide for a caller: whether == compiles.
func (b *baselineWriter) structText(f *stubFile, structure *types.Struct) string {
	var fields, private string
	for field := range structure.Fields() {
		switch {
		case field.Embedded():
			fields += b.typeText(f, field.Type()) + "\n"
		case field.Exported():
			fields += field.Name() + " " + b.typeText(f, field.Type()) + "\n"
		case !types.Comparable(field.Type()):
			private = "_ func() // private fields, which cannot be compared\n"
		case private == "":
			private = "_ int // private fields\n"
		}
	}
	return "struct {\n" + fields + private + "}"
}

func (b *baselineWriter) signature(f *stubFile, function *types.Func) string {
	return function.Name() + strings.TrimPrefix(b.typeText(f, function.Type()), "func")
}

func (b *baselineWriter) typeParams(f *stubFile, list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var params []string
	for param := range list.TypeParams() {
		params = append(params, param.Obj().Name()+" "+b.typeText(f, param.Constraint()))
	}
	return "[" + strings.Join(params, ", ") + "]"
}

// compilersName matches a name that the compiler gives to an unnamed parameter or result, such as #rv1.
var compilersName = regexp.MustCompile(`[#~][a-z]+\d+ `)

// typeText prints a type, and declares the types that it mentions.
func (b *baselineWriter) typeText(f *stubFile, t types.Type) string {
	b.declareMentioned(t)
	return compilersName.ReplaceAllString(types.TypeString(t, f.qualify), "")
}

func (b *baselineWriter) declareMentioned(t types.Type) {
	for _, part := range partsOf(t) {
		b.declareMentioned(part)
	}
	switch t := t.(type) {
	case *types.Named:
		b.declare(t.Obj())
	case *types.Alias:
		b.declare(t.Obj())
	}
}

// partsOf lists the types that are spelled out within the spelling of t.
func partsOf(t types.Type) (parts []types.Type) {
	switch t := t.(type) {
	case *types.Map:
		return []types.Type{t.Key(), t.Elem()}
	case interface{ Elem() types.Type }: // a pointer, slice, array or channel
		return []types.Type{t.Elem()}
	case interface{ TypeArgs() *types.TypeList }: // a defined type or an alias
		return slices.Collect(t.TypeArgs().Types())
	case *types.Signature:
		parts = []types.Type{t.Params(), t.Results()}
		for param := range t.TypeParams().TypeParams() {
			parts = append(parts, param.Constraint())
		}
	case *types.Tuple:
		for variable := range t.Variables() {
			parts = append(parts, variable.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			parts = append(parts, field.Type())
		}
	case *types.Interface:
		parts = slices.Collect(t.EmbeddedTypes())
		for method := range t.ExplicitMethods() {
			parts = append(parts, method.Type())
		}
	case *types.Union:
		for term := range t.Terms() {
			parts = append(parts, term.Type())
		}
	}
	return parts
}
