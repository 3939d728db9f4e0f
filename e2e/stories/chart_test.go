package stories_test

import (
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/hack/programs"
)

// manifests are by "Kind namespace/name".
type manifests map[string]*unstructured.Unstructured

func parseManifests(t *testing.T, text string) manifests {
	t.Helper()
	all := manifests{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err)
		if len(object.Object) > 0 {
			all[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = object
		}
	}
}

func manifestAs[T any](t *testing.T, m manifests, key string) *T {
	t.Helper()
	require.Contains(t, m, key)
	typed := new(T)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(m[key].Object, typed, true))
	return typed
}

func (m manifests) webhook(t *testing.T) *admissionregistrationv1.ValidatingWebhookConfiguration {
	return manifestAs[admissionregistrationv1.ValidatingWebhookConfiguration](t, m, "ValidatingWebhookConfiguration /sundown")
}

func (m manifests) deployment(t *testing.T, namespace string) *appsv1.Deployment {
	return manifestAs[appsv1.Deployment](t, m, "Deployment "+namespace+"/sundown")
}

func renderChart(t *testing.T, args ...string) (string, error) {
	t.Helper()
	return renderChartAt(t, shippedChart, args...)
}

func renderChartAt(t *testing.T, chart string, args ...string) (string, error) {
	t.Helper()
	found, err := programs.Find(t.Context(), os.Stderr, programs.Helm)
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("the chart's tests are left out: %v", err)
	}
	require.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), found[programs.Helm],
		append([]string{"template", "sundown", chart, "--kubeconfig=" + os.DevNull}, args...)...).CombinedOutput()
	return string(output), err
}

func TestTheChartRendersWhatConfigDoes(t *testing.T) {
	c := e2e.New(t)
	for config, certManager := range map[string]string{"default": "true", "selfsigned": "false"} {
		args := []string{"-n", "sundown-system", "--include-crds", "--no-hooks", "--set", "certManager.enabled=" + certManager}
		rendered, err := renderChart(t, args...)
		require.NoError(t, err, rendered)
		again, err := renderChart(t, args...)
		require.NoError(t, err)
		require.Equal(t, rendered, again)

		chart, want := parseManifests(t, rendered), parseManifests(t, c.MustKubectl("kustomize", e2e.RepoPath("config", config)))
		delete(want, "Namespace /sundown-system") // Helm's --create-namespace makes it

		// The chart writes the exempt users as JSON, which differs only in quotes and spaces.
		webhooks := []*admissionregistrationv1.ValidatingWebhookConfiguration{want.webhook(t), chart.webhook(t)}
		for _, webhook := range webhooks {
			exempt := &webhook.Webhooks[0].MatchConditions[1].Expression
			*exempt = strings.NewReplacer(`"`, "'", " ", "").Replace(*exempt)
		}
		require.Equal(t, webhooks[0], webhooks[1])
		delete(want, "ValidatingWebhookConfiguration /sundown")
		delete(chart, "ValidatingWebhookConfiguration /sundown")

		for key, object := range want {
			require.Equal(t, object, chart[key], "%s of config/%s", key, config)
		}
		require.Len(t, chart, len(want))
	}
}

func TestTheChartTakesItsValues(t *testing.T) {
	c := e2e.New(t)
	rendered, err := renderChart(t, "-n", c.Name, "--set-json", `exemptUsers=["o'brien\"]"]`, "--set",
		"providers.aws.clusterName=prod,providers.aws.region=eu-west-1,providers.http.url=https://machines.example,providers.http.tokenSecret=token,"+
			"defaultPolicy.enabled=true,defaultPolicy.spec.provider=HTTP,image.tag=v1")
	require.NoError(t, err, rendered)
	require.NotContains(t, rendered, "sundown-system")

	chart := parseManifests(t, rendered)
	pod := chart.deployment(t, c.Name).Spec.Template.Spec
	require.Equal(t, "sundown:v1", pod.Containers[0].Image)
	require.Subset(t, pod.Containers[0].Args, []string{
		"--namespace=" + c.Name, "--aws-cluster-name=prod", "--http-provider-url=https://machines.example",
		"--http-provider-token-file=" + pod.Containers[0].VolumeMounts[1].MountPath + "/token",
	})
	require.Equal(t, "token", pod.Volumes[1].Secret.SecretName)
	require.Contains(t, chart.webhook(t).Webhooks[0].MatchConditions[1].Expression, `["o'brien\"]"]`)
	require.Contains(t, chart, "TerminationPolicy /default")

	file := t.TempDir() + "/chart.yaml"
	require.NoError(t, os.WriteFile(file, []byte(rendered), 0o600))
	c.MustKubectl("label", "namespace", c.Name, "pod-security.kubernetes.io/warn=restricted")
	result := c.Kubectl("apply", "--dry-run=server", "--validate=strict", "-f", file)
	require.Zero(t, result.ExitCode, result.Stderr)
	require.NotContains(t, result.Stderr, "PodSecurity")
}

func TestTheChartFitsIntoAPlatformsOwn(t *testing.T) {
	c := e2e.New(t)
	parent, digest := t.TempDir(), "sha256:"+strings.Repeat("a", 64)
	require.NoError(t, os.CopyFS(parent+"/charts/sundown", os.DirFS(shippedChart)))
	require.NoError(t, os.WriteFile(parent+"/Chart.yaml", []byte(
		"{apiVersion: v2, name: platform, version: 1.0.0, dependencies: [{name: sundown, version: '*', condition: sundown.enabled}]}"), 0o600))
	require.NoError(t, os.WriteFile(parent+"/values.yaml", []byte(`
sundown:
  enabled: true
  image: {digest: "`+digest+`"}
  webhook: {port: 10250}
  priorityClassName: system-cluster-critical
  labels: {team: platform, app.kubernetes.io/name: other}
  podLabels: {cost: shared}
  affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: pool, operator: Exists}]}}]}}
  topologySpreadConstraints: [{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]
  extraEnv: [{name: NO_PROXY, value: .svc}]
  extraVolumes: [{name: extra, emptyDir: {}}]
  extraVolumeMounts: [{name: extra, mountPath: /extra}]
  networkPolicy: {enabled: true, webhookFrom: [{ipBlock: {cidr: 192.0.2.0/28}}]}
  policies: {batch: {maxConcurrent: 5}, web: {}}
`), 0o600))

	rendered, err := renderChartAt(t, parent, "-n", c.Name)
	require.NoError(t, err, rendered)
	chart := parseManifests(t, rendered)
	template := chart.deployment(t, c.Name).Spec.Template
	pod, container := template.Spec, template.Spec.Containers[0]
	require.Equal(t, map[string]string{"app.kubernetes.io/name": "sundown", "team": "platform", "cost": "shared"}, template.Labels)
	require.Equal(t, "sundown@"+digest, container.Image)
	require.Contains(t, container.Args, "--webhook-bind-address=:10250")
	require.EqualValues(t, 10250, container.Ports[0].ContainerPort)
	require.Nil(t, pod.Affinity.PodAntiAffinity)
	require.Equal(t, []string{"system-cluster-critical", "rack", "NO_PROXY", "/extra"},
		[]string{pod.PriorityClassName, pod.TopologySpreadConstraints[0].TopologyKey, container.Env[0].Name, container.VolumeMounts[1].MountPath})
	require.Subset(t, slices.Collect(maps.Keys(chart)), []string{"TerminationPolicy /batch", "TerminationPolicy /web", "NetworkPolicy " + c.Name + "/sundown"})
	require.NoError(t, os.WriteFile(parent+"/rendered.yaml", []byte(rendered), 0o600))
	c.MustKubectl("apply", "--dry-run=server", "--validate=strict", "-f", parent+"/rendered.yaml")

	rendered, err = renderChart(t, "-n", "sundown-system", "--set", "hostNetwork=true,metrics.serviceMonitor.enabled=true,metrics.rules.enabled=true")
	require.NoError(t, err, rendered)
	chart = parseManifests(t, rendered)
	require.True(t, chart.deployment(t, "sundown-system").Spec.Template.Spec.HostNetwork)
	for key, object := range parseManifests(t, c.MustKubectl("kustomize", e2e.RepoPath("config", "prometheus"))) {
		require.Equal(t, object, chart[key], key)
	}
}

func TestTheChartNamesABadValue(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		"replica=3":                       "replica",
		"extraExemptUsers={infra/reaper}": "system:serviceaccount:infra:reaper",
		"extraExemptUsers={system:serviceaccount:infra:*}": "NAMESPACE:NAME",
		"webhook.port=8080":                           "must all differ",
		"image.digest=abc":                            "digest",
		"policies.batch.provider=HTTP":                "providers.http.url",
		"hostNetwork=true,networkPolicy.enabled=true": "does not apply",
		"replicas=0":                                  "replicas",
		"providers.http.url=machines":                 "url",
		"defaultPolicy.enabled=true,defaultPolicy.spec.provider=AWS": "providers.aws.clusterName",
	} {
		output, err := renderChart(t, "--set", value)
		require.Error(t, err, value)
		require.Contains(t, output, want)
	}
}
