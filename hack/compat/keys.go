package main

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// prefixedKey matches the key of a label, an annotation, a taint or a finalizer, and the prefix of a hold.
var prefixedKey = regexp.MustCompile(`^([a-z0-9-]+\.)+[a-z]+/[\w.-]*$`)

// readKeys finds the keys that the programs use, other tools' included. A constant that is only declared does not
// count: it would keep the Go API, and do nothing for a user who sets that key.
func readKeys(m *module) (entries []string, err error) {
	for _, p := range m.shipped() {
		var files []*ast.File
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(m.files, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
		info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
		if _, err := (&types.Config{Importer: m.importer}).Check(p.ImportPath, m.files, files, info); err != nil {
			return nil, err
		}
		for _, file := range files {
			entries = append(entries, keysIn(file, info)...)
		}
	}
	return entries, nil
}

func keysIn(file *ast.File, info *types.Info) (entries []string) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.GenDecl:
			return node.Tok != token.CONST && node.Tok != token.IMPORT
		case ast.Expr:
			if value := info.Types[node].Value; value != nil && value.Kind() == constant.String && prefixedKey.MatchString(constant.StringVal(value)) {
				entries = append(entries, "key "+constant.StringVal(value))
			}
		}
		return true
	})
	return entries
}

// roleKeys returns those of the role labels that keep a node from a policy with no selector. They are matched by
// pattern, so no constant spells them out.
func roleKeys() (entries []string) {
	for _, role := range []string{"control-plane", "controlplane", "etcd", "master"} {
		key := "node-role.kubernetes.io/" + role
		if !new(v1alpha1.TerminationPolicy).Matches(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{key: ""}}}) {
			entries = append(entries, "key "+key)
		}
	}
	return entries
}

func labelValues() (entries []string) {
	for _, phase := range v1alpha1.Phases() {
		entries = append(entries, "label "+v1alpha1.LabelPhase+"="+string(phase))
	}
	for _, cause := range v1alpha1.Causes() {
		entries = append(entries, "label "+v1alpha1.LabelBlockedBy+"="+string(cause))
	}
	return entries
}
