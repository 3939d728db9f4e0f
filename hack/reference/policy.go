package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type schema = apiextensionsv1.JSONSchemaProps

// tables are the objects whose fields get a table. The fields of selectors and conditions are Kubernetes' own.
var tables = []string{
	"spec", "spec.drain", "spec.underutilized", "spec.underutilized.windows", "spec.triggers", "spec.triggers.condition",
	"status", "status.roll", "status.roll.nodes", "status.triggers", "status.brake",
}

func policyFields(context.Context) (body string, err error) {
	manifest, err := os.ReadFile("config/crd/sundown.dev_terminationpolicies.yaml")
	if err != nil {
		return "", err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(manifest, &crd); err != nil {
		return "", err
	}
	for _, path := range tables {
		object := *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		for name := range strings.SplitSeq(path, ".") {
			if object = object.Properties[name]; object.Items != nil {
				object = *object.Items.Schema
			}
		}
		table, err := fieldsOf(path, object)
		if err != nil {
			return "", err
		}
		body += "\n### " + path + "\n\n" + table
	}
	return body + "\n", nil
}

func fieldsOf(path string, object schema) (string, error) {
	table := header("field", "default", "meaning")
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field, byDefault := object.Properties[name], ""
		if field.Description == "" {
			return "", fmt.Errorf("%s.%s has no comment in api/v1alpha1", path, name)
		}
		if field.Default != nil && field.Type != "object" {
			byDefault = strings.Trim(string(field.Default.Raw), `"`)
		}
		table += row(code(name), code(byDefault), field.Description)
	}
	return table, nil
}
