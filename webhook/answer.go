package webhook

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// outcome holds the facts that an admission response reports.
type outcome struct {
	node     string
	phase    v1alpha1.Phase
	settings v1alpha1.Settings
	// final is set if the removal can no longer be cancelled.
	final bool
	// collection is set for a DeleteCollection, which stops at the first denial.
	collection bool
	warnings   []string
}

func (o outcome) converted() admission.Response {
	lines := []string{
		fmt.Sprintf("node %s is %s: Sundown drains it first, and deletes it then.", o.node, o.phase),
		fmt.Sprintf("  follow: kubectl get node %s -w -L %s,%s", o.node, v1alpha1.LabelPhase, v1alpha1.LabelBlockedBy),
	}
	if !o.final {
		lines = append(lines, fmt.Sprintf("  cancel: kubectl label node %s %s-", o.node, v1alpha1.LabelPhase))
	}
	return o.deny(lines)
}

func (o outcome) dryRun() admission.Response {
	return o.deny([]string{fmt.Sprintf("dry run: Sundown would drain node %s first, and delete it then. Nothing was changed.", o.node)})
}

const leavesLoadBalancers = "Kubernetes drops a deleted Node from every load balancer at once, even while it waits for its drain; " +
	"to remove several nodes without that, use kubectl sundown delete"

// held lets the delete through to our finalizer, which makes the deletionTimestamp the request.
func (o outcome) held(dryRun bool) admission.Response {
	verdict := fmt.Sprintf("Sundown keeps node %s until it is drained, and that cannot be cancelled", o.node)
	if dryRun {
		verdict = fmt.Sprintf("dry run: Sundown would keep node %s until it is drained, and that could not be cancelled", o.node)
	}
	return admission.Allowed("").WithWarnings(slices.Concat(wrap(verdict+". "+o.describeMachine()), []string{leavesLoadBalancers}, o.warnings)...)
}

// describeMachine says what becomes of the machine.
func (o outcome) describeMachine() string {
	switch provider := o.settings.Provider; {
	case !provider.Terminates():
		return "The machine keeps running: the policy's provider is None."
	case o.settings.AfterDelete == v1alpha1.AfterDeleteShrink:
		return fmt.Sprintf("Provider %s then terminates the machine, and shrinks its group.", provider)
	default:
		return fmt.Sprintf("Provider %s then terminates the machine, and its group replaces it.", provider)
	}
}

// deny is the only way to keep the Node: an admission answer cannot both refuse and report success.
func (o outcome) deny(lines []string) admission.Response {
	lines = append(lines, "  "+o.describeMachine())
	if o.collection {
		lines = append(lines, "  DeleteCollection stops at the first denial, so other nodes may not have been requested: delete them by name or with -l, or use onDelete: Hold.")
	}
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Warnings: o.warnings, Result: &metav1.Status{
		Code: http.StatusForbidden, Reason: v1alpha1.ReasonTerminationStarted, Message: strings.Join(lines, "\n"),
	}}}
}
