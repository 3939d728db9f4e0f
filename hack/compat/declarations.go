package main

import (
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// sectionMark goes before each package's folder.
const sectionMark = "\n//// "

// declarations returns the module's API as Go source, without bodies and comments. apidiff's own format is binary,
// and holds the paths of the machine that wrote it.
func declarations(m *module) (string, error) {
	d := &declarer{module: m.path, files: map[string]*apiSource{}}
	for _, listed := range m.packages {
		if !listed.importable() {
			continue
		}
		pkg, err := m.importer.Import(listed.ImportPath)
		if err != nil {
			return "", err
		}
		d.sourceOf(pkg)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				d.declare(object)
			}
		}
	}
	text := "// The Go API of the last release. `make baseline` writes this file.\n"
	for _, importPath := range slices.Sorted(maps.Keys(d.files)) {
		source, err := d.files[importPath].format()
		if err != nil {
			return "", fmt.Errorf("declare package %s: %w", importPath, err)
		}
		text += sectionMark + "." + strings.TrimPrefix(importPath, m.path) + "\n" + string(source)
	}
	return text, nil
}

type declarer struct {
	module string
	files  map[string]*apiSource
}

// apiSource is the declarations of one package.
type apiSource struct {
	pkg *types.Package
	// imports are by their name in this source, and declared by the name that they declare.
	imports  map[string]*types.Package
	declared map[string]string
}

func (d *declarer) sourceOf(pkg *types.Package) *apiSource {
	if d.files[pkg.Path()] == nil {
		d.files[pkg.Path()] = &apiSource{pkg: pkg, imports: map[string]*types.Package{}, declared: map[string]string{}}
	}
	return d.files[pkg.Path()]
}

var qualifiedName = regexp.MustCompile(`(?:(\w+)\.)?(\w+)`)

// declare adds the object, and the module's types that it mentions: those may be unexported or internal.
func (d *declarer) declare(object types.Object) {
	s := d.sourceOf(object.Pkg())
	if s.declared[object.Name()] != "" {
		return
	}
	s.declared[object.Name()] = s.render(object)
	for _, match := range qualifiedName.FindAllStringSubmatch(s.declared[object.Name()], -1) {
		pkg := s.pkg
		if match[1] != "" {
			pkg = s.imports[match[1]]
		}
		if pkg == nil || !strings.HasPrefix(pkg.Path()+"/", d.module+"/") {
			continue
		}
		if mentioned, ok := pkg.Scope().Lookup(match[2]).(*types.TypeName); ok {
			d.declare(mentioned)
		}
	}
}

func (s *apiSource) render(object types.Object) string {
	switch object := object.(type) {
	case *types.Const:
		if basic, ok := object.Type().(*types.Basic); ok && basic.Info()&types.IsUntyped != 0 {
			return fmt.Sprintf("const %s = %s", object.Name(), object.Val().ExactString())
		}
		return fmt.Sprintf("const %s %s = %s", object.Name(), s.typeOf(object.Type()), object.Val().ExactString())
	case *types.Func:
		return "func " + s.function(object)
	case *types.TypeName:
		if named, ok := object.Type().(*types.Named); ok && !object.IsAlias() {
			return s.namedType(named)
		}
	}
	return types.ObjectString(object, s.qualify)
}

func (s *apiSource) function(f *types.Func) string {
	return f.Name() + strings.TrimPrefix(s.typeOf(f.Type()), "func") + " { panic(0) }"
}

func (s *apiSource) namedType(named *types.Named) string {
	var underlying string
	if fields, ok := named.Underlying().(*types.Struct); ok {
		underlying = s.structType(fields)
	} else {
		underlying = s.typeOf(named.Underlying())
	}
	text := "type " + s.typeOf(named) + " " + underlying
	for method := range named.Methods() {
		if method.Exported() {
			text += fmt.Sprintf("\nfunc (%s) %s", s.typeOf(method.Signature().Recv().Type()), s.function(method))
		}
	}
	return text
}

// structType keeps only what other packages can observe of unexported fields: promoted names, and whether == works.
func (s *apiSource) structType(fields *types.Struct) string {
	var kept []string
	isComparable := true
	for field := range fields.Fields() {
		switch {
		case field.Embedded():
			kept = append(kept, s.typeOf(field.Type()))
		case field.Exported():
			kept = append(kept, field.Name()+" "+s.typeOf(field.Type()))
		case !types.Comparable(field.Type()):
			isComparable = false
		}
	}
	if !isComparable {
		kept = append(kept, "_ func()")
	}
	if len(kept) == 0 {
		return "struct{}"
	}
	return "struct {\n" + strings.Join(kept, "\n") + "\n}"
}

func (s *apiSource) typeOf(t types.Type) string { return types.TypeString(t, s.qualify) }

var version = regexp.MustCompile(`^v\d+$`)

// qualify names an import, and notes that it is needed.
func (s *apiSource) qualify(pkg *types.Package) string {
	if pkg == s.pkg {
		return ""
	}
	name := pkg.Name()
	if version.MatchString(name) {
		name = strings.ReplaceAll(path.Base(path.Dir(pkg.Path())), "-", "") + name
	}
	for (s.imports[name] != nil && s.imports[name] != pkg) || s.pkg.Scope().Lookup(name) != nil {
		name += "_"
	}
	s.imports[name] = pkg
	return name
}

func (s *apiSource) format() ([]byte, error) {
	parts := []string{"package " + s.pkg.Name()}
	for _, name := range slices.Sorted(maps.Keys(s.imports)) {
		parts = append(parts, fmt.Sprintf("import %s %q", name, s.imports[name].Path()))
	}
	for _, name := range slices.Sorted(maps.Keys(s.declared)) {
		parts = append(parts, s.declared[name])
	}
	return format.Source([]byte(strings.Join(parts, "\n")))
}
