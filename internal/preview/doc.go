// Package preview says what removing a node would do and what it would wait for. It changes nothing.
// The webhook's answers and the plugin's plan both come from here, so that they agree.
package preview
