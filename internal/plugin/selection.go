package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// selection is the nodes that a command line means: those named, or else those that match.
type selection struct {
	names    []string
	selector labels.Selector
}

func (a *app) selection(args []string) (selection, error) {
	selector, err := labels.Parse(a.selector)
	if err != nil {
		return selection{}, fmt.Errorf("--selector %q: %w", a.selector, err)
	}
	if len(args) > 0 && a.selector != "" {
		return selection{}, errors.New("give node names or -l, not both")
	}
	s := selection{selector: selector}
	for _, arg := range args {
		// As kubectl get -o name prints them.
		name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(arg), "nodes/"), "node/")
		if name == "" || strings.ContainsAny(name, "/, ") {
			return selection{}, fmt.Errorf("%q is not the name of a node; give each name as an argument of its own", arg)
		}
		if strings.EqualFold(arg, "true") || strings.EqualFold(arg, "false") {
			return selection{}, fmt.Errorf("%q would be taken for a node; a flag takes it after an equals sign, as in --wait=%[1]s, and a node of that name is node/%[1]s", arg)
		}
		if !slices.Contains(s.names, name) {
			s.names = append(s.names, name)
		}
	}
	return s, nil
}

// requireNodes keeps a forgotten argument from meaning every node.
func (a *app) requireNodes(_ *cobra.Command, args []string) error {
	if len(args) == 0 && strings.TrimSpace(a.selector) == "" {
		return errors.New("name at least one node, or select some with -l")
	}
	return nil
}

func (s selection) matches(node *corev1.Node) bool {
	if len(s.names) > 0 {
		return slices.Contains(s.names, node.Name)
	}
	return s.selector.Matches(labels.Set(node.Labels))
}

// find reads the selected nodes, and names those that do not exist.
func (c *cluster) find(ctx context.Context, s selection) (nodes []*corev1.Node, missing []string, err error) {
	for _, name := range s.names {
		node := &corev1.Node{}
		switch err := c.Get(ctx, client.ObjectKey{Name: name}, node); {
		case apierrors.IsNotFound(err):
			missing = append(missing, name)
		case err != nil:
			return nil, nil, err
		default:
			nodes = append(nodes, node)
		}
	}
	if len(s.names) == 0 {
		var list corev1.NodeList
		err = c.List(ctx, &list, client.MatchingLabelsSelector{Selector: s.selector})
		for i := range list.Items {
			nodes = append(nodes, &list.Items[i])
		}
	}
	return nodes, missing, err
}

// notFound is the error for the verbs that need their nodes to exist; nil if none is missing.
func notFound(missing []string) error {
	var errs []error
	for _, name := range missing {
		errs = append(errs, apierrors.NewNotFound(corev1.Resource("nodes"), name))
	}
	return errors.Join(errs...)
}

func (a *app) warnIfNone(nodes []*corev1.Node, missing []string) {
	if len(nodes)+len(missing) == 0 {
		printLine(a.ErrOut, "No nodes found")
	}
}

func (a *app) completeNodes(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var nodes metav1.PartialObjectMetadataList
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if c, err := a.connect(); err != nil || c.List(cmd.Context(), &nodes) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var names []string
	for i := range nodes.Items {
		if name := nodes.Items[i].Name; strings.HasPrefix(name, prefix) && !slices.Contains(args, name) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
