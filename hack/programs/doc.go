// Package programs finds the outside programs that the demo, the tests and the
// linter run, and installs those that are missing. It never needs root.
//
// The first of these that has a program wins:
//
//  1. PATH. A kubectl there counts only if it is within one minor version of
//     the API server.
//  2. The cache: .cache in the module's root, or $SUNDOWN_CACHE.
//  3. conda-forge, through micromamba, mamba or conda.
//  4. The official release, checked against its published SHA-256 checksum.
//
// $KUBERNETES_VERSION chooses another version of Kubernetes, which is then never taken from PATH.
//
// Any number of processes may share a cache. An install that was interrupted is
// never used: the next caller starts it again.
package programs
