package main

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

type settings struct {
	repeats int
	scale   float64
	// karpenter is nil if it is left out.
	karpenter *karpenterKwok
}

// scaled applies -scale to a count of nodes or pods. It leaves at least two, so that a pod has another node to try.
func (s settings) scaled(count int) int {
	return max(2, int(math.Round(float64(count)*s.scale)))
}

func (s settings) peers() []subject {
	if s.karpenter == nil {
		return []subject{kubectlDrain}
	}
	return []subject{kubectlDrain, s.karpenter.subject()}
}

// scenario is one row of the results. It prints its own figures.
type scenario struct {
	name string
	run  func(context.Context, settings) error
}

func (w scenario) String() string { return w.name }

var scenarios = []scenario{
	{"single", compareSubjects("1 node, 30 pods that stop at once", plainPods(1, 30))},
	{"budget", compareSubjects("10 replicas behind maxUnavailable: 1, each Ready after 2 s", budgetedReplicas)},
	{"fleet", compareSubjects("100 nodes of 20 pods, all at once", plainPods(100, 20))},
	{"blocked", blocked},
	{"unrelated", unrelated},
	{"failover", failover},
	{"idle", idle},
	{"queue", queue},
	{"burst", burst},
	{"admission", admission},
	{"scale-down-churn", scaleDownChurn},
	{"scale-down-answers", scaleDownAnswers},
	{"scale-down-request", scaleDownRequest},
	{"scale-down-packing", scaleDownPacking},
	{"roll", rollPool},
	{"reserve", reserveRoom},
}

func main() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var s settings
	pattern := flag.String("run", "", "run only the scenarios whose name matches this regular expression")
	flag.IntVar(&s.repeats, "repeats", 3, "how many runs each median is taken from")
	flag.Float64Var(&s.scale, "scale", 1, "multiplies the size of the idle and scale-down clusters, such as 0.1 or 6")
	withKarpenter := flag.Bool("karpenter", true, "measure Karpenter too, which takes minutes to build")
	flag.Parse()
	chosen, err := regexp.Compile(*pattern)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	if s.repeats < 1 {
		return fmt.Errorf("-repeats is %d; it must be at least 1", s.repeats)
	}
	if s.scale <= 0 || math.IsNaN(s.scale) || math.IsInf(s.scale, 0) {
		return fmt.Errorf("-scale is %g; it must be a number above 0, such as 0.1 or 6", s.scale)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Survive SIGPIPE, so that a closed stdout cannot skip the clean-up. Do not stop on it either: sockets raise it too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	if !slices.ContainsFunc(scenarios, func(w scenario) bool { return chosen.MatchString(w.name) }) {
		return fmt.Errorf("-run %q matches none of %v", *pattern, scenarios)
	}
	if *withKarpenter {
		if karpenter, err := installKarpenter(ctx); err != nil {
			fmt.Println("Karpenter is left out:", err)
		} else {
			s.karpenter = &karpenter
		}
	}
	for _, w := range scenarios {
		if !chosen.MatchString(w.name) {
			continue
		}
		if err := w.run(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}
