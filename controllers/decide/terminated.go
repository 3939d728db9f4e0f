package decide

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/text"
)

// These steps come a write after the one that set the phase, since a write that removes the last finalizer
// is never shown to watchers.

// releasedWithin gives the pod garbage collector, which runs every 20 seconds, a few turns.
const releasedWithin = time.Minute

// waitForPodsAndVolumesRelease is for those that outlasted the machine. The taint spares their replacements
// a wait of six minutes, and works only while the Node exists.
func waitForPodsAndVolumesRelease(in input) outcome {
	if in.commit == nil || !in.commit.Provider.Terminates() {
		return outcome{} // None reports every machine as gone
	}
	return in.withPlan(func(plan drain.Plan) outcome {
		var pods, volumes []string
		for i := range in.Snapshot.Pods {
			if pod := &in.Snapshot.Pods[i]; drain.NeedsRelease(pod) {
				pods = append(pods, pod.Namespace+"/"+pod.Name)
			}
		}
		for _, attachment := range plan.Attachments {
			volumes = append(volumes, attachment.Name)
		}
		until, taint := in.state.Since.Add(releasedWithin), edit(func(d *draft) { d.state.Removal.Changed.MarkOutOfService(d.next) })
		waitFor := func(cause v1alpha1.Cause, kind string, names []string) outcome {
			if slices.Sort(names); len(names) == 0 {
				return outcome{}
			}
			return all(taint, in.blockedUntil(until, cause, fmt.Sprintf(
				"the machine is gone, and Kubernetes has yet to release %s %s; the node has the taint %s for that; the wait ends at %s",
				kind, text.List(names, 3), corev1.TaintNodeOutOfService, drain.Clock(until))))
		}
		if len(pods)+len(volumes) > 0 && in.reached(until) {
			return all(taint, notify(ReasonCaution, "Kubernetes has not released every pod and volume of the machine within a minute; deleting the Node all the same"))
		}
		return all(waitFor(v1alpha1.CauseEviction, "pod", pods), waitFor(v1alpha1.CauseVolume, "VolumeAttachment", volumes))
	})
}

func removeFinalizer(input) outcome { return edit(func(d *draft) { v1alpha1.SetHeld(d.next, false) }) }

func deleteNode(in input) outcome {
	switch {
	case in.Node.DeletionTimestamp == nil:
		return runChecks(in, in.deleteCheck(Delete))
	case len(in.next.Finalizers) > 0:
		return blocked(v1alpha1.CauseFinalizer, "the Node is deleted, but finalizer "+text.List(in.next.Finalizers, 3)+" keeps it; check the controller that owns that finalizer")
	}
	return outcome{}
}
