package plugin

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

func TestARollSaysWhoseTurnItIs(t *testing.T) {
	const counts = "Roll of policy workers: 0 done, 1 leaving, 0 waiting, 0 replacements owed"
	for current, want := range map[string]string{
		"":       counts,
		"zone=a": counts + ", now at zone=a",
		"zone=":  counts + ", now at the nodes with no value for zone",
	} {
		assert.Equal(t, []string{want}, rollStatus{"workers", v1alpha1.Roll{Leaving: 1, Current: current}}.lines())
	}
}
