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

// releasedWithin gives the pod garbage collector, which runs every 20 seconds, a few turns.
const releasedWithin = time.Minute

// released reports whether the pods and volumes that outlasted the machine have gone, or have had their
// time to. The taint spares their replacements a wait of six minutes, and works only while the Node exists.
func (s *step) released() bool {
	// None reports every machine as gone.
	if s.commit == nil || !s.commit.Provider.Terminates() {
		return true
	}
	if s.lacksSnapshot() {
		return false
	}
	var pods, volumes []string
	plan := s.plan(s.view.Snapshot)
	for i := range s.view.Snapshot.Pods {
		if pod := &s.view.Snapshot.Pods[i]; drain.NeedsRelease(pod) {
			pods = append(pods, pod.Namespace+"/"+pod.Name)
		}
	}
	for _, attachment := range plan.Attachments {
		volumes = append(volumes, attachment.Name)
	}
	until := s.state.Since.Add(releasedWithin)
	if len(pods)+len(volumes) == 0 {
		return true
	}
	s.state.Removal.Changed.MarkOutOfService(s.out.Node)
	if s.reached(until) {
		s.warn("Kubernetes has not released every pod and volume of the machine within a minute; deleting the Node all the same")
		return true
	}
	waitFor := func(cause v1alpha1.Cause, kind string, names []string) {
		if slices.Sort(names); len(names) > 0 {
			s.block(cause, fmt.Sprintf("the machine is gone, and Kubernetes has yet to release %s %s; the node has the taint %s for that; the wait ends at %s",
				kind, text.List(names, 3), corev1.TaintNodeOutOfService, drain.Clock(until)))
		}
	}
	waitFor(v1alpha1.CauseEviction, "pod", pods)
	waitFor(v1alpha1.CauseVolume, "VolumeAttachment", volumes)
	return false
}
