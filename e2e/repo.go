package e2e

import (
	"path/filepath"

	"github.com/sundown-dev/sundown/hack/programs"
)

// RepoPath returns the absolute path of a file in the checkout, given its path from the top. It works from any
// folder of the checkout. Outside one it panics, because no test can run there.
func RepoPath(elem ...string) string {
	root, err := programs.Root()
	if err != nil {
		panic(err)
	}
	return filepath.Join(root, filepath.Join(elem...))
}
