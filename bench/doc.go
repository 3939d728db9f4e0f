// Bench measures Sundown beside kubectl drain, Karpenter and the floor, each on a fresh local cluster.
// docs/performance.md describes the scenarios.
package main
