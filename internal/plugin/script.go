package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// scriptOptions are the flags with which a script makes delete and wait strict, and reads their result.
type scriptOptions struct {
	ignoreNotFound bool
	uid            string
	output         *format
}

func scriptFlags(cmd *cobra.Command) *scriptOptions {
	o := &scriptOptions{output: outputFlag(cmd, "json", "yaml")}
	cmd.Flags().BoolVar(&o.ignoreNotFound, "ignore-not-found", true, "Count a node that does not exist as gone; =false fails on it, and on a selector that matches nothing")
	cmd.Flags().StringVar(&o.uid, "uid", "", "Mean only the Node with this UID, and leave alone a later one of its name")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		switch o.uid = strings.ToLower(strings.TrimSpace(o.uid)); {
		case !cmd.Flags().Changed("uid"):
		case o.uid == "":
			return errors.New("--uid is empty; give the node's metadata.uid")
		case len(args) != 1:
			return errors.New("--uid needs the name of exactly one node")
		}
		return nil
	}
	return o
}

// narrow counts a Node with another UID as missing, and fails if a missing one must not be ignored.
func (a *app) narrow(o *scriptOptions, nodes []*corev1.Node, missing []string) ([]*corev1.Node, []string, error) {
	if o.uid != "" && len(nodes) == 1 && nodes[0].UID != types.UID(o.uid) {
		printLine(a.ErrOut, fmt.Sprintf("Warning: node %s has the UID %s, not %s, and is left alone", nodes[0].Name, nodes[0].UID, o.uid))
		nodes, missing = nil, []string{nodes[0].Name}
	}
	if !o.ignoreNotFound {
		return nodes, missing, requireAll(nodes, missing)
	}
	if len(missing) > 0 && o.uid == "" {
		printLine(a.ErrOut, "Warning: a misspelt name also counts as gone; --ignore-not-found=false makes that an error")
	}
	return nodes, missing, nil
}

func requireAll(nodes []*corev1.Node, missing []string) error {
	if len(missing) == 0 && len(nodes) > 0 {
		return nil
	}
	return cmp.Or(notFound(missing), errors.New("no node matches the selector"))
}

// followReport is what -o prints when delete or wait ends.
type followReport struct {
	Nodes []followResult `json:"nodes"`
}

type followResult struct {
	nodeStatus
	UID    types.UID `json:"uid,omitempty"`
	Result outcome   `json:"result"`
	Error  string    `json:"error,omitempty"`
}

func (r *followReport) addMissing(names []string) {
	for _, name := range names {
		r.Nodes = append(r.Nodes, followResult{nodeStatus: nodeStatus{Name: name}, Result: absent})
	}
}

func (r *followReport) addFailed(node *corev1.Node, err error) {
	r.Nodes = append(r.Nodes, followResult{nodeStatus: nodeStatus{Name: node.Name}, UID: node.UID, Result: failed, Error: err.Error()})
}

func (r *followReport) addFollowed(t *tracker) {
	for _, f := range t.followed {
		r.Nodes = append(r.Nodes, followResult{nodeStatus: t.statusOf(f), UID: f.node.UID, Result: cmp.Or(f.outcome, unfinished)})
	}
	slices.SortFunc(r.Nodes, func(a, b followResult) int { return strings.Compare(a.Name, b.Name) })
}
