package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/hack/programs"
)

const (
	karpenterModule  = "sigs.k8s.io/karpenter"
	karpenterVersion = "v1.14.1"
	// claimLabel leads from a NodeClaim to its Node, which Karpenter names at random.
	claimLabel = "bench/claim"
)

// The pool launches and disrupts nothing by itself, so all that is measured is termination.
const karpenterPool = `
apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata: {name: bench}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: bench}
spec:
  limits: {cpu: 0}
  disruption: {consolidateAfter: Never, budgets: [{nodes: "0"}]}
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: bench}
      requirements: []
`

const karpenterClaim = `
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: %[1]s
  labels: {karpenter.sh/nodepool: bench, karpenter.kwok.sh/kwoknodeclass: bench, ` + claimLabel + `: %[1]s, ` + batchLabel + `: %[2]s}
spec:
  nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: bench}
  requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [s-8x-amd64-linux]}]
`

// karpenterKwok is Karpenter with its provider for simulated nodes.
type karpenterKwok struct{ program, source string }

// installKarpenter builds it into .cache/, or says why it cannot.
func installKarpenter(ctx context.Context) (karpenterKwok, error) {
	root, err := programs.Root()
	if err != nil {
		return karpenterKwok{}, err
	}
	bin := filepath.Join(root, ".cache", "karpenter-"+karpenterVersion)
	install := exec.CommandContext(ctx, "go", "install", karpenterModule+"/kwok@"+karpenterVersion)
	install.Env = append(os.Environ(), "GOBIN="+bin)
	if output, err := install.CombinedOutput(); err != nil {
		return karpenterKwok{}, fmt.Errorf("%s: %w: %s", install, err, output)
	}
	var module struct{ Dir string }
	output, err := exec.CommandContext(ctx, "go", "mod", "download", "-json", karpenterModule+"@"+karpenterVersion).Output()
	if err == nil {
		err = json.Unmarshal(output, &module)
	}
	if err != nil {
		return karpenterKwok{}, fmt.Errorf("find Karpenter's CRDs: %w", err)
	}
	return karpenterKwok{program: filepath.Join(bin, "kwok"), source: module.Dir}, nil
}

func (k karpenterKwok) subject() subject {
	return subject{name: "Karpenter", prepare: k.prepare, remove: deleteAll}
}

func (k karpenterKwok) prepare(ctx context.Context, l *benchCluster) error {
	l.addNode = l.claimNode
	return k.start(ctx, l, karpenterPool)
}

func (k karpenterKwok) start(ctx context.Context, l *benchCluster, pool string) (err error) {
	for _, args := range [][]string{
		{"create", "-f", filepath.Join(k.source, "pkg/apis/crds"), "-f", filepath.Join(k.source, "kwok/apis/crds")},
		{"wait", "--for=condition=Established", "crd", "--all"},
		{"create", "-f", "-"},
	} {
		kubectl := l.Kubectl(ctx, args...)
		kubectl.Stdin = strings.NewReader(pool)
		if output, err := kubectl.CombinedOutput(); err != nil {
			return fmt.Errorf("kubectl %v: %w: %s", args, err, output)
		}
	}
	l.peer, err = l.Run(k.program, "--disable-leader-election", "--metrics-port=0", "--health-probe-port=0")
	return err
}

// claimNode has Karpenter launch a node like this one, plays its kubelet, and leaves the result in node.
func (l *benchCluster) claimNode(ctx context.Context, node *corev1.Node) error {
	w, err := await.Start(ctx, await.Objects[*corev1.Node](l.Client, &corev1.NodeList{}, client.MatchingLabels{claimLabel: node.Name}))
	if err != nil {
		return err
	}
	defer w.Stop()
	until := func(done func(*corev1.Node) bool) error {
		_, err := w.Until(ctx, func(s await.State[*corev1.Node]) (bool, error) {
			for _, seen := range s.Objects {
				*node = *seen.DeepCopy()
				return done(node), nil
			}
			return false, nil
		})
		return err
	}

	var claim unstructured.Unstructured
	if err := yaml.Unmarshal(fmt.Appendf(nil, karpenterClaim, node.Name, node.Labels[batchLabel]), &claim); err != nil {
		return err
	}
	ready, err := json.Marshal(map[string]corev1.NodeStatus{"status": node.Status})
	if err != nil {
		return err
	}
	if err := l.Client.Create(ctx, &claim); err != nil {
		return err
	}
	if err := until(func(*corev1.Node) bool { return true }); err != nil {
		return err
	}
	if err := l.Client.Status().Patch(ctx, node, client.RawPatch(types.MergePatchType, ready)); err != nil {
		return err
	}
	return until(func(n *corev1.Node) bool {
		return n.Labels["karpenter.sh/initialized"] != "" && len(n.Spec.Taints) == 0
	})
}

func deleteAll(ctx context.Context, l *benchCluster, nodes []*corev1.Node) error {
	return inParallel(ctx, len(nodes), nodes, func(ctx context.Context, node *corev1.Node) error { return l.Client.Delete(ctx, node) })
}
