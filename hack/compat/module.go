package main

import (
	"context"
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
)

// module is the compiled working tree.
type module struct {
	dir, path string
	// packages are the module's own, sorted by path.
	packages []listedPackage
	files    *token.FileSet
	importer types.Importer
}

// listedPackage is a part of what `go list -json` prints.
type listedPackage struct {
	ImportPath, Name, Dir, Export string
	GoFiles, Deps                 []string
	Module                        struct {
		Path string
		Main bool
	}
}

func loadModule(ctx context.Context, dir string) (*module, error) {
	listing, err := output(ctx, dir, "go", "list", "-deps", "-export", "-json=ImportPath,Name,Dir,Export,GoFiles,Deps,Module", "./...")
	if err != nil {
		return nil, err
	}
	m, exports := &module{dir: dir, files: token.NewFileSet()}, map[string]string{}
	for decoder := json.NewDecoder(strings.NewReader(listing)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("read the output of go list: %w", err)
		}
		exports[p.ImportPath] = p.Export
		if p.Module.Main && len(p.GoFiles) > 0 {
			m.path, m.packages = p.Module.Path, append(m.packages, p)
		}
	}
	slices.SortFunc(m.packages, func(a, b listedPackage) int { return strings.Compare(a.ImportPath, b.ImportPath) })
	m.importer = importer.ForCompiler(m.files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	return m, nil
}

// importable reports whether another module can import the package.
func (p listedPackage) importable() bool {
	return p.Name != "main" && !slices.Contains(strings.Split(p.ImportPath, "/"), "internal")
}

// shipped returns the module's packages that are part of the programs in cmd.
func (m *module) shipped() []listedPackage {
	return slices.DeleteFunc(slices.Clone(m.packages), func(p listedPackage) bool {
		return !slices.ContainsFunc(m.packages, func(program listedPackage) bool {
			return strings.HasPrefix(program.ImportPath, m.path+"/cmd/") &&
				(program.ImportPath == p.ImportPath || slices.Contains(program.Deps, p.ImportPath))
		})
	})
}
