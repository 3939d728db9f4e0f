package text

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLine(t *testing.T) {
	require.Equal(t, "a b \ufffd[2J\ufffd \ufffd é", Line(" a\r\n\tb \x1b[2J\u202e \xff é "))
}

func TestClip(t *testing.T) {
	require.Equal(t, "abcdef", Clip("abcdef", 6))
	require.Equal(t, "ab...", Clip("abcdef", 5))
	require.Equal(t, "é...", Clip("éééé", 6))
	require.Equal(t, "..", Clip("abcdef", 2))
}

func TestList(t *testing.T) {
	require.Equal(t, "a, b", List([]string{"a", "b"}, 2))
	require.Equal(t, "a and 2 more", List([]string{"a", "b", "c"}, 1))
}
