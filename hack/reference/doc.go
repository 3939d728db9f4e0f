// Command reference rewrites the generated parts of the manual: the phases from the state machine,
// the policy's fields from the CRD, and the flags from the programs' help. Run it in the module's root.
package main
