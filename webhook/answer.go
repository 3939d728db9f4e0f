package webhook

import (
	"fmt"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// outcome is what an answer has to tell.
type outcome struct {
	node  string
	phase v1alpha1.Phase
	// collection is set for a DeleteCollection, which stops at the first denial.
	collection bool
	warnings   []string
}

func (o outcome) converted() admission.Response {
	lines := []string{
		fmt.Sprintf("node %s is %s: Sundown drains it first, and deletes it then.", o.node, o.phase),
		fmt.Sprintf("  follow: kubectl get node %s -w -L %s,%s", o.node, v1alpha1.LabelPhase, v1alpha1.LabelBlockedBy),
	}
	if o.phase != v1alpha1.PhaseDrained && o.phase != v1alpha1.PhaseTerminated {
		lines = append(lines, fmt.Sprintf("  cancel: kubectl label node %s %s-", o.node, v1alpha1.LabelPhase))
	}
	return o.deny(lines)
}

func (o outcome) dryRun() admission.Response {
	return o.deny([]string{fmt.Sprintf("dry run: Sundown would drain node %s first, and delete it then. Nothing was changed.", o.node)})
}

// deny is the only way to keep the Node: an admission answer cannot both refuse and report success.
func (o outcome) deny(lines []string) admission.Response {
	lines = append(lines, "  The machine keeps running: the policy's provider is None.")
	if o.collection {
		lines = append(lines, "  DeleteCollection stops at the first denial, so other nodes may not have been asked for: delete them by name or with -l.")
	}
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Warnings: o.warnings, Result: &metav1.Status{
		Code: http.StatusForbidden, Reason: v1alpha1.ReasonTerminationStarted, Message: strings.Join(lines, "\n"),
	}}}
}
