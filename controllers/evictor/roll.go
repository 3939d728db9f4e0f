package evictor

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

func (e *Evictor) roll(ctx context.Context, move drain.Move) (generation int64, err error) {
	template := coreapply.PodTemplateSpec().WithAnnotations(map[string]string{v1alpha1.AnnotationSurge: move.Roll.Value})
	patch, err := json.Marshal(appsapply.Deployment(move.Roll.Deployment, move.Pod.Namespace).
		WithAnnotations(map[string]string{v1alpha1.AnnotationSurgeState: move.Roll.Record}).
		WithResourceVersion(move.Roll.ResourceVersion).WithSpec(appsapply.DeploymentSpec().WithTemplate(template)))
	if err != nil {
		return 0, err
	}
	rolled, err := e.Client.AppsV1().Deployments(move.Pod.Namespace).
		Patch(ctx, move.Roll.Deployment, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "sundown"})
	if err != nil {
		return 0, err
	}
	return rolled.Generation, nil
}
