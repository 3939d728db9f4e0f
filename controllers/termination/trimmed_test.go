package termination

import (
	"cmp"
	"testing"
	"testing/synctest"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/caches"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/workload"
	"github.com/sundown-dev/sundown/placement"
)

// wholeObjects are as an API server returns them, with some of everything that the cache drops.
var wholeObjects = map[string]string{
	"policy": `{apiVersion: sundown.dev/v1alpha1, kind: TerminationPolicy, metadata: {name: default}, spec: {
  provider: HTTP, drain: {surge: true}, underutilized: {terminateAfter: 1m}}}`,
	"node": `{apiVersion: v1, kind: Node, metadata: {name: node, uid: node, labels: {sundown.dev/policy: default}}, spec: {providerID: "test://node"}, status: {
  allocatable: {cpu: "4", pods: "110"}, capacity: {cpu: "8", pods: "110"}, images: [{names: [web]}], addresses: [{type: Hostname, address: node}],
  nodeInfo: {systemUUID: uuid, machineID: id, bootID: boot, kubeletVersion: v1.37.0},
  conditions: [{type: MemoryPressure, status: "False"}, {type: Ready, status: "True", reason: KubeletReady}, {type: KernelDeadlock, status: "True"}]}}`,
	"other node": `{apiVersion: v1, kind: Node, metadata: {name: other, labels: {sundown.dev/policy: default, kubernetes.io/hostname: other}}, status: {
  allocatable: {cpu: "4", pods: "110"}, capacity: {cpu: "8"}, conditions: [{type: DiskPressure, status: "False"}, {type: Ready, status: "True"}]}}`,
	"pod": `{apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: shop, uid: web-1, generateName: web-, labels: {app: web}, annotations: {notes: long},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: set, controller: true}]},
spec: {nodeName: node, schedulerName: default-scheduler, volumes: [{name: token, projected: {}}, {name: config, configMap: {name: web}}],
  containers: [{name: main, image: web, env: [{name: A, value: b}], ports: [{containerPort: 80}], resources: {requests: {cpu: "1"}, limits: {cpu: "3"}}}]},
status: {phase: Running, podIP: 192.0.2.1, conditions: [{type: Initialized, status: "True"}, {type: Ready, status: "True"}],
  containerStatuses: [{name: main, ready: true, allocatedResources: {cpu: "1"}}]}}`,
	"other pod": `{apiVersion: v1, kind: Pod, metadata: {name: db-1, namespace: shop, uid: db-1, labels: {app: db}},
spec: {nodeName: other, containers: [{name: main, ports: [{containerPort: 80, hostPort: 80}]}]},
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`,
	"budget": `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop, uid: budget},
spec: {selector: {matchLabels: {app: web}}}, status: {expectedPods: 2, currentHealthy: 2, desiredHealthy: 1, disruptionsAllowed: 1}}`,
	"replica set": `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web, namespace: shop, uid: set, labels: {app: web},
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: deployment, controller: true}]}, spec: {replicas: 2}, status: {replicas: 2}}`,
	"deployment": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, uid: deployment, annotations: {notes: long, deployment.kubernetes.io/revision: "7"}},
spec: {replicas: 2, selector: {matchLabels: {app: web}}, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web}]}}}, status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}}`,
	"service": `{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop, annotations: {notes: long}},
spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}], externalTrafficPolicy: Cluster}}`,
	"claim":  `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: data}}`,
	"volume": `{apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {hostPath: {path: /data}, claimRef: {namespace: shop, name: data}}, status: {phase: Bound}}`,
}

// patches are merge patches for wholeObjects, by the same keys.
type patches map[string]string

const (
	unreadyPod    = `{status: {conditions: [{type: ContainersReady, status: "True"}, {type: Ready, status: "False", message: probe}]}}`
	oneReplica    = `{spec: {replicas: 1}}`
	exhaustBudget = `{status: {currentHealthy: 1, disruptionsAllowed: 0}}`
)

var variants = map[string]patches{
	"node not Ready":       {"node": `{status: {conditions: [{type: DiskPressure, status: "True"}, {type: Ready, status: "False"}]}}`},
	"node unreachable":     {"node": `{status: {conditions: [{type: PIDPressure, status: Unknown}, {type: Ready, status: Unknown}]}}`},
	"other node not Ready": {"other node": `{status: {conditions: [{type: DiskPressure, status: "True"}, {type: Ready, status: "False"}]}}`},
	"small node":           {"node": `{status: {allocatable: {cpu: "1"}}}`},
	"new system UUID":      {"node": `{status: {nodeInfo: {systemUUID: new}}}`},
	"new machine ID":       {"node": `{status: {nodeInfo: {machineID: new}}}`},

	"protected pod":     {"pod": `{metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}`},
	"pod not safe":      {"pod": `{metadata: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}}`},
	"mirror pod":        {"pod": `{metadata: {annotations: {kubernetes.io/config.mirror: hash}}}`},
	"bare pod":          {"pod": `{metadata: {ownerReferences: null}}`},
	"finished pod":      {"pod": `{status: {phase: Succeeded}}`},
	"terminating pod":   {"pod": `{metadata: {deletionTimestamp: "1999-12-31T23:59:00Z", deletionGracePeriodSeconds: 30, finalizers: [example.com/backup]}}`},
	"long grace":        {"pod": `{spec: {terminationGracePeriodSeconds: 3600}}`, "node": `{metadata: {annotations: {sundown.dev/deadline: 10m}}}`},
	"tolerant pod":      {"pod": `{spec: {tolerations: [{operator: Exists}]}}`},
	"Sundown's own pod": {"pod": `{metadata: {namespace: ` + v1alpha1.DefaultNamespace + `}, spec: {serviceAccountName: ` + v1alpha1.ServiceAccount + `}}`},
	"local volume":      {"pod": `{spec: {volumes: [{name: token, secret: {}}, {name: data, persistentVolumeClaim: {claimName: data}}]}}`},
	"overhead":          {"pod": `{spec: {overhead: {cpu: "2"}}}`},
	"pod resources":     {"pod": `{spec: {resources: {requests: {cpu: "3"}}}}`},
	"sidecar":           {"pod": `{spec: {initContainers: [{name: proxy, restartPolicy: Always, resources: {requests: {cpu: "1"}}}]}}`},
	"resizing pod":      {"pod": `{status: {containerStatuses: [{name: main, allocatedResources: {cpu: "3"}, resources: {requests: {cpu: "3"}}}]}}`},
	"host port":         {"pod": `{spec: {containers: [{name: main, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: "1"}}}]}}`},
	"node selector":     {"pod": `{spec: {nodeSelector: {disk: fast}}}`},
	"other scheduler":   {"pod": `{spec: {schedulerName: batch}}`},
	"resource claim":    {"pod": `{spec: {resourceClaims: [{name: gpu, resourceClaimName: gpu}]}}`},
	"anti-affinity": {"pod": `{spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
  {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}]}}}}`},
	"topology spread": {"pod": `{spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}}`},

	"budget allows nothing": {"budget": exhaustBudget},
	"pod not Ready":         {"budget": exhaustBudget, "pod": unreadyPod},
	"replacement is Pending": {"budget": exhaustBudget, "other pod": `{metadata: {labels: {app: web}}, spec: {nodeName: null}, status: {phase: Pending,
  conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: 0/2 nodes have enough cpu}]}}`},
	"replacement is not Ready": {"budget": exhaustBudget, "other pod": `{metadata: {labels: {app: web}}, status: {
  conditions: [{type: Ready, status: "False", reason: ContainersNotReady, message: probe}], containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]}}`},

	"surge":                  {"deployment": oneReplica},
	"surge opted out":        {"deployment": `{metadata: {annotations: {sundown.dev/surge: "false"}}, spec: {replicas: 1}}`},
	"surge opted out by pod": {"deployment": oneReplica, "pod": `{metadata: {annotations: {sundown.dev/surge: "false"}}}`},
	"local traffic":          {"service": `{spec: {externalTrafficPolicy: Local}}`},
	"unready local traffic":  {"service": `{spec: {externalTrafficPolicy: Local, publishNotReadyAddresses: true}}`, "pod": unreadyPod},
}

func TestTrimmedAndWholeObjectsGiveTheSameDecisions(t *testing.T) {
	// The fake clock stands still, so that the times in two decisions are the same.
	synctest.Test(t, func(t *testing.T) {
		plain := decisionsOn(t, nil, false)
		require.Equal(t, plain, decisionsOn(t, nil, true))
		for name, variant := range variants {
			whole := decisionsOn(t, variant, false)
			assert.NotEqual(t, plain, whole, "%s changes no decision, so it shows nothing about the cache", name)
			assert.Equal(t, whole, decisionsOn(t, variant, true), name)
		}
	})
}

// decisions is all that Sundown makes of the node.
type decisions struct {
	inPhase map[v1alpha1.Phase]decide.Decision
	misfits []placement.Misfit
}

func decisionsOn(t *testing.T, variant patches, trimmed bool) decisions {
	t.Helper()
	cached := clientWith(t, variant, trimmed)
	cluster, err := placement.Read(t.Context(), cached)
	require.NoError(t, err)
	made := decisions{inPhase: map[v1alpha1.Phase]decide.Decision{}, misfits: placement.NewModel(cluster).Fit("node", true)}

	for _, phase := range append(v1alpha1.Phases(), v1alpha1.PhaseInService) {
		node := &corev1.Node{}
		require.NoError(t, cached.Get(t.Context(), client.ObjectKey{Name: "node"}, node))
		enterPhase(t, node, phase)
		r := newReconciler(Options{Namespace: v1alpha1.DefaultNamespace, MaxSealed: 1}, cached, cached, nil)
		r.watchesServices = true
		decision, err := r.decide(t.Context(), cached, node, r.stateOf(node))
		require.NoError(t, err)
		// Neither is ever written.
		decision.Node.Status, decision.Node.ManagedFields = corev1.NodeStatus{}, nil
		made.inPhase[phase] = decision
	}
	return made
}

func enterPhase(t *testing.T, node *corev1.Node, phase v1alpha1.Phase) {
	t.Helper()
	state := v1alpha1.State{Phase: phase, Since: time.Now().Add(-2 * time.Minute)}
	if phase.Leaving() {
		machine := &v1alpha1.MachineIdentity{SystemUUID: "uuid", MachineID: "id"}
		state.Removal = &v1alpha1.Removal{Request: v1alpha1.Request{At: state.Since, Machine: machine}, DrainStarted: state.Since}
	}
	if phase == v1alpha1.PhaseTerminated {
		state.Since = time.Now()
		require.NoError(t, v1alpha1.WriteCommit(node, &v1alpha1.Commit{At: state.Since, Provider: v1alpha1.ProviderHTTP}))
	}
	set(node.Labels, v1alpha1.LabelPhase, string(phase))
	require.NoError(t, v1alpha1.WriteState(node, state))
}

func clientWith(t *testing.T, variant patches, trimmed bool) client.Client {
	t.Helper()
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, policyv1.AddToScheme, storagev1.AddToScheme, v1alpha1.AddToScheme)
	require.NoError(t, kinds.AddToScheme(scheme))
	codecs, transform := serializer.NewCodecFactory(scheme, serializer.EnableStrict), caches.Options().DefaultTransform
	tracker := clienttesting.NewObjectTracker(scheme, codecs.UniversalDecoder())
	builder := fake.NewClientBuilder().WithScheme(scheme).WithObjectTracker(tracker).
		WithIndex(&corev1.Node{}, workload.NotBackField, func(client.Object) []string { return nil }).
		WithIndex(&storagev1.VolumeAttachment{}, drain.NodeNameField, func(client.Object) []string { return nil }).
		WithIndex(&corev1.Pod{}, drain.NodeNameField, func(object client.Object) []string {
			pod, ok := object.(*corev1.Pod)
			require.True(t, ok)
			return []string{pod.Spec.NodeName}
		})

	for key, text := range wholeObjects {
		whole, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err, key)
		patch, err := yaml.YAMLToJSON([]byte(cmp.Or(variant[key], "{}")))
		require.NoError(t, err, key)
		patched, err := jsonpatch.MergePatch(whole, patch)
		require.NoError(t, err, key)
		object, _, err := codecs.UniversalDeserializer().Decode(patched, nil, nil)
		require.NoError(t, err, key)
		if trimmed {
			result, err := transform(object)
			require.NoError(t, err, key)
			require.Same(t, object, result, "the transform works in place")
		}
		builder.WithRuntimeObjects(object)
	}
	return builder.Build()
}
