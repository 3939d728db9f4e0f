package await_test

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
)

// Start watching, act, and then wait: what the action causes cannot be missed.
func ExampleStart() {
	ctx := context.Background()
	worker := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-1", UID: "1"}}
	c := fake.NewClientBuilder().WithObjects(worker).Build()

	w, err := await.Start(ctx, await.Objects[*corev1.Node](c, &corev1.NodeList{}), func(e await.Event[*corev1.Node]) {
		if e.Type != await.Synced {
			fmt.Println(e.Type, e.Object.Name)
		}
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer w.Stop()

	if err := c.Delete(ctx, worker); err != nil {
		fmt.Println(err)
		return
	}
	_, err = w.Until(ctx, await.Deleted[*corev1.Node](worker.UID))
	fmt.Println("error:", err)
	// Output:
	// Changed worker-1
	// Gone worker-1
	// error: <nil>
}

// A wait that times out still says how things stand.
func ExampleWatch_Until() {
	worker := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-1", UID: "1", Labels: map[string]string{v1alpha1.LabelPhase: "draining"}}}
	c := fake.NewClientBuilder().WithObjects(worker).Build()
	w, err := await.Start(context.Background(), await.Objects[*corev1.Node](c, &corev1.NodeList{}))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer w.Stop()

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	last, err := w.Until(ctx, await.InPhase(worker.UID, v1alpha1.PhaseDrained))
	for _, node := range last.List() {
		fmt.Printf("%v: %s is still %s\n", err, node.Name, v1alpha1.PhaseOf(node))
	}
	// Output:
	// context deadline exceeded: worker-1 is still draining
}
