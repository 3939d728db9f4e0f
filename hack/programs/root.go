package programs

import (
	"fmt"
	"os"
	"path/filepath"
)

// Root returns the module's root: the nearest folder with a go.mod, at or above
// the working directory.
func Root() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("finding the module's root: %w", err)
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("no go.mod in or above %s; run this inside a checkout of Sundown", start)
		}
	}
}
