// Command diagram rewrites the generated part of a Markdown page from the state machine.
package main
