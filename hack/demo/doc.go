// Demo shows, on a throwaway local cluster, a blocked drain and its cancel, a real kubectl delete node, and a node that is removed automatically.
// With --keep it leaves the cluster running until Ctrl-C instead. It never reads or writes the user's kubeconfig.
package main
