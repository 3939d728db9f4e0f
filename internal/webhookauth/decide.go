package webhookauth

import (
	"slices"
	"strconv"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/webhookpath"
)

// Flag turns authentication on.
const Flag = "webhook-authenticate"

// snapshot is what a replica knows.
type snapshot struct {
	// configuration is nil if there is none.
	configuration *admissionregistrationv1.ValidatingWebhookConfiguration
	// replicas are the pods behind the webhook's Service.
	replicas []*corev1.Pod
	leading  bool
	// issued is the last secret path that this replica wrote.
	issued   string
	lifetime time.Duration
	// rolledOut is set once this replica has seen a secret path, and no sign of an older release since.
	rolledOut bool
}

func (s snapshot) managed() bool {
	return webhookpath.Of(s.configuration) != "" && s.configuration.Labels[webhookpath.LabelManaged] == "true"
}

// stillRolledOut returns rolledOut after a change.
func (s snapshot) stillRolledOut(now time.Time) bool {
	if older, _ := olderReplica(now, s.replicas); older != nil || (s.configuration != nil && !s.managed()) {
		return false
	}
	return s.rolledOut || webhookpath.IsSecret(webhookpath.Of(s.configuration))
}

type action int

const (
	maintainPath action = iota
	setSecretPath
	setFixedPath
)

type decision struct {
	action action
	// until is when the decision may change though nothing else has. Zero is never.
	until time.Time
	// open says why callers are not authenticated, unless this replica is about to end that.
	open string
}

// decide says what a replica does about the path.
func decide(now time.Time, s snapshot) decision {
	path := webhookpath.Of(s.configuration)
	issued, secret := webhookpath.Issued(path)
	managed := s.managed()
	older, stops := olderReplica(now, s.replicas)
	switch {
	case !managed && (secret || path == ""):
		return decision{}
	case !managed:
		return decision{open: "ValidatingWebhookConfiguration " + webhookpath.ConfigurationName + " lacks the label " +
			webhookpath.LabelManaged + "=true; apply this release's config/webhook"}
	case older != nil:
		// Any replica does this, since the older one may be the leader.
		d := decision{until: stops, open: "pod " + older.Namespace + "/" + older.Name + " runs without --" + Flag + "; finish the rollout"}
		if path != webhookpath.Fixed {
			d.action = setFixedPath
		}
		return d
	case path == webhookpath.Unset:
		// No delete is answered until there is a path, so this does not wait for an election.
		return decision{action: setSecretPath}
	case !secret && s.rolledOut:
		// Some tool has put a guessable path back, as helm rollback can. The port must not open until the leader acts.
		return decision{action: setSecretPath}
	case !s.leading && secret:
		return decision{}
	case !s.leading:
		// The leader may be an older replica that no pod shows.
		return decision{open: "the leader has not set a secret path yet"}
	case path != s.issued || !now.Before(issued.Add(s.lifetime)):
		// A new leader often follows an outage, in which failed deletes showed the path to their callers.
		return decision{action: setSecretPath}
	}
	return decision{until: issued.Add(s.lifetime)}
}

// olderReplica returns a pod that may serve only the fixed path, and the end of its grace if it is stopping.
// After that it no longer counts: on a dead node it would stay Running forever.
func olderReplica(now time.Time, replicas []*corev1.Pod) (*corev1.Pod, time.Time) {
	for _, pod := range replicas {
		switch {
		case pod.Spec.ServiceAccountName != v1alpha1.ServiceAccount:
			// A kubelet can make a mirror pod with any labels, but not with a service account.
		case pod.Status.Phase != corev1.PodRunning || slices.ContainsFunc(pod.Spec.Containers, authenticates):
		case pod.DeletionTimestamp == nil:
			return pod, time.Time{}
		case now.Before(pod.DeletionTimestamp.Time):
			return pod, pod.DeletionTimestamp.Time
		}
	}
	return nil, time.Time{}
}

// authenticates reads the flag as the program does: with one dash or two, and the last one wins.
func authenticates(container corev1.Container) (on bool) {
	// Fields finds it in the command line of a shell too.
	for arg := range strings.FieldsSeq(strings.Join(slices.Concat(container.Command, container.Args), " ")) {
		if name, value, _ := strings.Cut(arg, "="); name == "-"+Flag || name == "--"+Flag {
			parsed, err := strconv.ParseBool(value)
			on = parsed || err != nil // it has no value, or one that the kubelet fills in
		}
	}
	return on
}
