// Package placeholder says which pods keep room for those that a drain is about to move, under drain.reserveRoom.
// Only Read talks to a cluster. Package controllers/internal/placeholders creates and deletes them.
//
// A placeholder asks the real scheduler whether there is room, and makes any autoscaler add what is missing.
// config/guard/placeholders.yaml lets Sundown create no other pod, so a change to For needs one there.
package placeholder
