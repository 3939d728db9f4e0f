//go:build !linux

package localcluster

import "syscall"

// There is no parent-death signal here: children outlive a parent that is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
