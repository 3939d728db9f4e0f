package localcluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

const loopback = "127.0.0.1"

// Ports come from below the range that kernels hand out, where an outgoing
// connection could take one before its program binds it, or during a restart.
const firstPort, portCount = 12000, 20000

// reservedPorts keeps a port from being given again while its program is starting.
var reservedPorts sync.Map

func freePorts(n int) ([]int, error) {
	var ports []int
	var last error
	for range 100 * n {
		port := firstPort + rand.IntN(portCount)
		if _, given := reservedPorts.LoadOrStore(port, true); given {
			continue
		}
		listener, err := net.Listen("tcp", address(port))
		if err != nil {
			last = err
			continue
		}
		if err := listener.Close(); err != nil {
			return nil, err
		}
		if ports = append(ports, port); len(ports) == n {
			return ports, nil
		}
	}
	return nil, fmt.Errorf("no free port on %s (last saw: %w)", loopback, last)
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
