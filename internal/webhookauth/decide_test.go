package webhookauth

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/webhookpath"
)

func configurationWith(path string) *admissionregistrationv1.ValidatingWebhookConfiguration {
	return &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: webhookpath.ConfigurationName, Labels: map[string]string{webhookpath.LabelManaged: "true"}},
		Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name:         "delete.sundown.dev",
			ClientConfig: admissionregistrationv1.WebhookClientConfig{Service: &admissionregistrationv1.ServiceReference{Path: &path}},
		}},
	}
}

func TestWhoSetsWhichPath(t *testing.T) {
	now := time.Unix(1800000000, 0)
	fresh, expired := webhookpath.NewSecret(now.Add(-time.Minute)), webhookpath.NewSecret(now.Add(-time.Hour))
	replica := func(phase corev1.PodPhase, graceLeft time.Duration, args ...string) []*corev1.Pod {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "sidecar"}, {Args: args}}}, Status: corev1.PodStatus{Phase: phase}}
		pod.Spec.ServiceAccountName = v1alpha1.ServiceAccount
		if graceLeft != 0 {
			pod.DeletionTimestamp = &metav1.Time{Time: now.Add(graceLeft)}
		}
		return []*corev1.Pod{pod}
	}
	mirror := replica(corev1.PodRunning, 0)
	mirror[0].Spec.ServiceAccountName = ""
	for name, c := range map[string]struct {
		path  string
		given snapshot
		want  action
		after time.Duration
	}{
		"anyone fills an unset path":            {path: "", want: setSecretPath},
		"a standby leaves the fixed path":       {path: webhookpath.Fixed},
		"a standby does not rotate":             {path: expired},
		"the leader replaces the fixed path":    {path: webhookpath.Fixed, given: snapshot{leading: true}, want: setSecretPath},
		"a new leader rotates":                  {path: fresh, given: snapshot{leading: true}, want: setSecretPath},
		"the leader keeps its path":             {path: fresh, given: snapshot{leading: true, issued: fresh}, after: 59 * time.Minute},
		"until that expires":                    {path: expired, given: snapshot{leading: true, issued: expired}, want: setSecretPath},
		"an older replica needs the fixed path": {path: fresh, given: snapshot{replicas: replica(corev1.PodRunning, 0)}, want: setFixedPath},
		"also while it stops":                   {path: webhookpath.Fixed, given: snapshot{leading: true, replicas: replica(corev1.PodRunning, time.Second)}, after: time.Second},
		"but not after its grace":               {path: "", given: snapshot{replicas: replica(corev1.PodRunning, -time.Second)}, want: setSecretPath},
		"nor while it cannot start":             {path: fresh, given: snapshot{replicas: replica(corev1.PodPending, 0)}},
		"a kubelet's mirror pod opens nothing":  {path: fresh, given: snapshot{replicas: mirror}},
		"a replica with the flag is no reason":  {path: fresh, given: snapshot{replicas: replica(corev1.PodRunning, 0, "--"+Flag)}},
	} {
		c.given.configuration, c.given.lifetime = configurationWith(c.path), time.Hour
		d := decide(now, c.given)
		require.Equal(t, c.want, d.action, name)
		require.Equal(t, c.after, max(0, d.until.Sub(now)), name)

		c.given.configuration.Labels = nil
		require.Equal(t, maintainPath, decide(now, c.given).action, "%s, without the label", name)
	}
	require.Zero(t, decide(now, snapshot{leading: true}))
}

func TestTheFlagIsReadAsTheProgramReadsIt(t *testing.T) {
	for args, want := range map[string]bool{
		"-F": true, "--F=True": true, "--F=$(ON)": true, "--F=0,--F": true, "-c,exec sundown --F": true,
		"": false, "--F,--F=false": false, "--F-other": false,
	} {
		require.Equal(t, want, authenticates(corev1.Container{Args: strings.Split(strings.ReplaceAll(args, "-F", "-"+Flag), ",")}), args)
	}
}
