// Command guardkeys rewrites the lists of keys in the guard's expressions, from v1alpha1.NodeKeys.
package main
