package main

import (
	"context"
	"flag"
	"fmt"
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
	repeats, scale int
	// karpenter is nil if it is left out.
	karpenter *subject
}

func (s settings) peers() []subject {
	if s.karpenter == nil {
		return []subject{kubectlDrain}
	}
	return []subject{kubectlDrain, *s.karpenter}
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
	{"idle", idle},
	{"queue", queue},
	{"burst", burst},
	{"admission", admission},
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
	flag.IntVar(&s.scale, "scale", 1, "how many times 500 nodes the idle cluster has")
	withKarpenter := flag.Bool("karpenter", true, "measure Karpenter too, which takes minutes to build")
	flag.Parse()
	chosen, err := regexp.Compile(*pattern)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	if s.repeats < 1 || s.scale < 1 {
		return fmt.Errorf("-repeats is %d and -scale is %d; each must be at least 1", s.repeats, s.scale)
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
