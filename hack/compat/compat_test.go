package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/hack/programs"
)

// released is a small module with one of each kind of declaration.
var released = map[string]string{
	"go.mod":                "module example.test/m\n\ngo 1.26\n",
	"go.sum":                "",
	"gone/gone.go":          "package gone\n\nfunc F() {}\n",
	"internal/deep/deep.go": "package deep\n\ntype Options struct{ Depth int }\n\nfunc Helper() {}\n",
	"cmd/tool/main.go":      "package main\n\nimport \"example.test/m/api\"\n\nfunc main() { println(api.Key, api.Hold+\"x\", \"other.test/marker\") }\n",
	"api/api.go": `package api

import (
	"time"

	"example.test/m/internal/deep"
)

const (
	Key     = "example.test/key"
	Hold    = "hold.example.test/"
	Timeout = time.Minute
)

var Default deep.Options

type Record struct {
	At    time.Time
	count int
	base
}

type base struct{}

func (base) Promoted() {}

type Log struct{ lines []string }

type Provider interface{ Check() error }

type List[T any] []T

func (l List[T]) First() T { return l[0] }

type Alias = Record

func Read(name string) Record { return Record{} }

func Old() {}
`,
}

// moduleWith loads the small module, after replacing each old text with the new one that follows it.
func moduleWith(t *testing.T, oldNew ...string) *module {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the compiler, which -short leaves out")
	}
	dir := t.TempDir()
	for name, content := range released {
		require.NoError(t, writeFile(filepath.Join(dir, name), strings.NewReplacer(oldNew...).Replace(content)))
	}
	m, err := loadModule(t.Context(), dir)
	require.NoError(t, err)
	return m
}

func TestOnlyIncompatibleChangesToTheGoAPIAreReported(t *testing.T) {
	baseline, err := declarations(moduleWith(t))
	require.NoError(t, err)
	root, err := programs.Root()
	require.NoError(t, err)
	apidiff, err := installAPIDiff(t.Context(), root)
	require.NoError(t, err)
	report := func(oldNew ...string) string {
		found, err := apidiff.changes(t.Context(), baseline, moduleWith(t, oldNew...), "-incompatible")
		require.NoError(t, err)
		return strings.Join(found, "\n")
	}

	require.Empty(t, report("func Old() {}", "func Old() {}\nfunc New() {}", "count int", "Added, total int", "func Helper() {}", ""))

	broken := report(
		"func Old() {}", "",
		"name string", "name string, strict bool",
		"count int", "counts []int",
		"func (base) Promoted() {}", "",
		"Check() error", "Check() error; Stop()",
		"example.test/key", "example.test/renamed",
		"func (l List[T]) First()", "func (l List[T]) Head()",
		"package gone", "//go:build ignore\n\npackage gone")
	for _, want := range []string{
		"Old: removed", "Read: changed", "old is comparable, new is not", "Promoted", "Provider.Stop: added",
		"Key: value changed", "First: removed", "package example.test/m/gone: removed",
	} {
		require.Contains(t, broken, want)
	}
}

func TestAKeyThatIsNoLongerUsedIsLost(t *testing.T) {
	before, err := readKeys(moduleWith(t))
	require.NoError(t, err)
	after, err := readKeys(moduleWith(t, `api.Hold+"x", "other.test/marker"`, "0"))
	require.NoError(t, err)
	require.Subset(t, lost(before, after), []string{"key hold.example.test/", "key other.test/marker"})
	require.Equal(t, []string{"key example.test/key"}, after)
}

func TestFlagsAreReadFromBothKindsOfHelp(t *testing.T) {
	require.Equal(t, []string{"--settle", "--version"},
		flagsIn("Usage of sundown:\n  -settle duration\n    \tas with --other\n  -version\n    \tprint it\n"))

	const cobra = "Examples:\n  kubectl sundown delete --example\n\nAvailable Commands:\n  plan    Preview\n  wait    Follow\n\n" +
		"Flags:\n      --now   Start\n  -o, --output format   Print\n\nGlobal Flags:\n      --as string   Who\n"
	require.Equal(t, []string{"--now", "--output", "-o"}, flagsIn(cobra))
	require.Equal(t, []string{"plan", "wait"}, subcommandsIn(cobra))
}

func TestMetricsAreReadWithTheirLabels(t *testing.T) {
	entries, err := readMetrics()
	require.NoError(t, err)
	require.Subset(t, entries, []string{"metric sundown_leader", "metric sundown_nodes by blocked_by", "metric sundown_evictions_total by result"})
}

func TestAPolicyThatAcceptsLessHasLostSomething(t *testing.T) {
	const path = "../../config/crd/sundown.dev_terminationpolicies.yaml"
	before, err := readPolicyFields(path)
	require.NoError(t, err)
	manifest, err := os.ReadFile(path)
	require.NoError(t, err)

	for want, oldNew := range map[string][2]string{
		"policy v1alpha1.spec.drain.stuckAfter has type string":      {" stuckAfter:", " stuckFor:"},
		`policy v1alpha1.spec.drain.barePods allows "Block"`:         {"- Block\n", "- Refuse\n"},
		`policy v1alpha1.spec.drain.volumeTimeout defaults to "5m"`:  {"default: 5m\n", "default: 6m\n"},
		"policy v1alpha1.spec.waitForRoom has type boolean":          {"type: boolean\n", "type: string\n"},
		"policy v1alpha1.status.conditions[].reason has type string": {" reason:\n", " cause:\n"},
		"policy v1alpha1.spec is optional":                           {"    served: true\n", "    served: false\n"},
	} {
		changed := filepath.Join(t.TempDir(), "crd.yaml")
		require.NoError(t, writeFile(changed, strings.ReplaceAll(string(manifest), oldNew[0], oldNew[1])))
		after, err := readPolicyFields(changed)
		require.NoError(t, err)
		require.Contains(t, lost(before, after), want)
	}
}
