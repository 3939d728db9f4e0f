package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"sigs.k8s.io/yaml"
)

// definition is the part of a CustomResourceDefinition that stored policies and their users depend on.
type definition struct {
	Spec struct {
		Names struct {
			Kind, Plural string
			ShortNames   []string
		}
		Versions []struct {
			Name   string
			Served bool
			Schema struct{ OpenAPIV3Schema schema }
		}
	}
}

type schema struct {
	Type                        string
	Default                     json.RawMessage
	Enum                        []json.RawMessage
	Required                    []string
	Properties                  map[string]schema
	Items, AdditionalProperties *schema
}

func readPolicyFields(path string) (entries []string, err error) {
	manifest, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var crd definition
	if err := yaml.Unmarshal(manifest, &crd); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	for _, name := range append(crd.Spec.Names.ShortNames, crd.Spec.Names.Kind, crd.Spec.Names.Plural) {
		entries = append(entries, "policy is called "+name)
	}
	for _, v := range crd.Spec.Versions {
		if v.Served {
			entries = append(entries, v.Schema.OpenAPIV3Schema.entries("policy "+v.Name)...)
		}
	}
	return entries, nil
}

func (s schema) entries(path string) []string {
	entries := []string{path + " has type " + cmp.Or(s.Type, "int-or-string")}
	if s.Default != nil {
		entries = append(entries, fmt.Sprintf("%s defaults to %s", path, s.Default))
	}
	for _, value := range s.Enum {
		entries = append(entries, fmt.Sprintf("%s allows %s", path, value))
	}
	for name, field := range s.Properties {
		entries = append(entries, field.entries(path+"."+name)...)
		if !slices.Contains(s.Required, name) {
			entries = append(entries, path+"."+name+" is optional")
		}
	}
	if element := cmp.Or(s.Items, s.AdditionalProperties); element != nil {
		entries = append(entries, element.entries(path+"[]")...)
	}
	return entries
}
