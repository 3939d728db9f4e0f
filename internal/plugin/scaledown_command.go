package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/controllers/caches"
	"github.com/sundown-dev/sundown/controllers/prerequisites"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/text"
)

// runScaleDownPlan always plans the whole cluster, as the controller does. Names and a selector only choose what is shown.
func (a *app) runScaleDownPlan(ctx context.Context, args []string, output *format) error {
	c, selected, err := a.open(args)
	if err != nil {
		return err
	}
	nodes, missing, err := c.find(ctx, selected)
	if err != nil {
		return err
	}
	a.warnIfNone(nodes, missing)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cached, err := c.fillCache(ctx)
	if err != nil {
		return err
	}
	report, err := planScaleDown(ctx, cached, c.namespace)
	if err != nil {
		return err
	}
	shown := sets.New[string]()
	for _, node := range nodes {
		shown.Insert(node.Name)
	}
	if report.only(shown.Has); output.structured() {
		return errors.Join(encode(a.Out, output, report), notFound(missing))
	}
	return errors.Join(a.printScaleDown(report), notFound(missing))
}

// fillCache returns a cache like the controller's, which runs until ctx ends.
func (c *cluster) fillCache(ctx context.Context) (client.Reader, error) {
	clientset, err := kubernetes.NewForConfig(c.config)
	if err != nil {
		return nil, err
	}
	// A cache would wait for ever for what it may not read.
	needed := slices.DeleteFunc(prerequisites.ClusterPermissions(), func(p prerequisites.Permission) bool { return p.Verb != "list" && p.Verb != "watch" })
	lacking, err := prerequisites.Missing(ctx, clientset, append(needed, prerequisites.ToWatch(prerequisites.ScaleDownResources())...))
	if err != nil {
		return nil, err
	}
	if len(lacking) > 0 {
		return nil, fmt.Errorf("a plan for scale-down reads the whole cluster, and you may not %s", text.List(lacking, len(lacking)))
	}

	log.SetLogger(logr.Discard())
	options := caches.Options()
	options.Scheme, options.Mapper = c.Scheme(), c.RESTMapper()
	cached, err := cache.New(c.config, options)
	if err != nil {
		return nil, err
	}
	err = errors.Join(caches.Register(ctx, cached), drain.IndexUnready(ctx, cached))
	for _, kind := range []client.Object{&appsv1.StatefulSet{}, &batchv1.Job{}, &storagev1.CSINode{}} {
		_, informerErr := cached.GetInformer(ctx, kind)
		err = errors.Join(err, informerErr)
	}
	if err != nil {
		return nil, err
	}
	go func() { _ = cached.Start(ctx) }() // it fails only if it was started before
	cached.WaitForCacheSync(ctx)
	return cached, ctx.Err()
}

func (a *app) printScaleDown(r scaleDownReport) error {
	table := printers.GetNewTabWriter(a.Out)
	for i, n := range r.Remove {
		if i == 0 {
			row(table, "ORDER", "WOULD GO", "POLICY", "USED", "PODS", "CPU", "MEMORY", "NOTE")
		}
		row(table, strconv.Itoa(i+1), n.Node, n.Policy, fmt.Sprint(n.Percent, "%"), strconv.Itoa(n.Pods), cores(n.Allocatable), gibibytes(n.Allocatable), cmp.Or(n.Reason, "-"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if len(r.Remove) == 0 {
		printLine(a.Out, "No node would go.")
	} else {
		printLine(a.Out, fmt.Sprintf("Removing %s would free %s CPU and %s of memory.", text.Count(len(r.Remove), "node"), cores(r.Freed), gibibytes(r.Freed)))
	}
	table = printers.GetNewTabWriter(a.Out)
	for i, n := range r.Keep {
		if i == 0 {
			printLine(a.Out, "")
			row(table, "WOULD STAY", "POLICY", "USED", "PODS", "REASON")
		}
		row(table, n.Node, cmp.Or(n.Policy, "<none>"), fmt.Sprint(n.Percent, "%"), strconv.Itoa(n.Pods), n.Reason)
	}
	err := table.Flush()
	for _, note := range r.Notes {
		printLine(a.Out, "Note: "+note)
	}
	return err
}

func cores(list corev1.ResourceList) string {
	return strconv.FormatFloat(float64(list.Cpu().MilliValue())/1000, 'f', -1, 64)
}

func gibibytes(list corev1.ResourceList) string {
	return strconv.FormatFloat(float64(list.Memory().Value()*10>>30)/10, 'f', -1, 64) + "Gi"
}
