package main

import (
	"fmt"

	"github.com/prometheus/procfs"
)

// memory is in MiB.
type memory struct{ resident, peak float64 }

func (m memory) String() string {
	return fmt.Sprintf("%4.0f MiB resident (peak %.0f)", m.resident, m.peak)
}

func memoryOf(pid int) (memory, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return memory{}, fmt.Errorf("read a process's memory, which needs Linux: %w", err)
	}
	status, err := process.NewStatus()
	return memory{resident: float64(status.VmRSS) / (1 << 20), peak: float64(status.VmHWM) / (1 << 20)}, err
}
