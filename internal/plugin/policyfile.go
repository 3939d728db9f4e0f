package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// policiesIn returns the policies in the files, with the status of those that are stored. Other objects are passed over.
func (a *app) policiesIn(ctx context.Context, c *cluster, files []string, stored []v1alpha1.TerminationPolicy) (policies []v1alpha1.TerminationPolicy, err error) {
	for _, file := range files {
		objects, err := resource.NewLocalBuilder().Unstructured().FilenameParam(false, &resource.FilenameOptions{Filenames: []string{file}}).Flatten().Do().Infos()
		if err != nil {
			return nil, err
		}
		before := len(policies)
		for _, info := range objects {
			object, ok := info.Object.(*unstructured.Unstructured)
			if !ok || object.GetKind() != "TerminationPolicy" {
				continue
			}
			if named(policies, object.GetName()) != nil {
				return nil, fmt.Errorf("%s: policy %s is given twice", file, object.GetName())
			}
			policy, err := a.tryApply(ctx, c, object, named(stored, object.GetName()))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			policies = append(policies, policy)
		}
		if len(policies) == before {
			return nil, fmt.Errorf("%s holds no TerminationPolicy", file)
		}
	}
	return policies, nil
}

// tryApply has the API server check the policy, in a dry run. Someone who may not write
// policies gets the plan all the same, with a warning.
func (a *app) tryApply(ctx context.Context, c *cluster, object *unstructured.Unstructured, stored *v1alpha1.TerminationPolicy) (policy v1alpha1.TerminationPolicy, err error) {
	if object.GetName() == "" {
		return policy, errors.New("a policy has no metadata.name")
	}
	// A create is checked before the name is found taken. It then returns no defaults, but Sundown's code has the same.
	object.SetResourceVersion("")
	err = client.IgnoreAlreadyExists(c.Create(ctx, object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)))
	if apierrors.IsForbidden(err) {
		printLine(a.ErrOut, "Warning: policy "+object.GetName()+" was not checked for mistakes: "+err.Error())
		err = nil
	}
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &policy, true)
	}
	policy.Status = cmp.Or(stored, &v1alpha1.TerminationPolicy{}).Status
	return policy, err
}
