package stories_test

import (
	"os"
	"testing"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// wholeRemoval is what a watcher sees of a removal that nothing interrupts.
var wholeRemoval = []v1alpha1.Phase{"terminable", "draining", "drained", "terminated"}

func TestMain(m *testing.M) { os.Exit(e2e.Main(m)) }
