package localcluster

import "path/filepath"

// Program is someone else's controller, running against the cluster.
type Program struct {
	cluster *Cluster
	process *process
}

// Run starts a program with the administrator's KUBECONFIG. It lasts until [Cluster.Stop] at the latest.
func (c *Cluster) Run(path string, args ...string) (*Program, error) {
	p, err := c.run(filepath.Base(path), path, args...)
	if err != nil {
		return nil, err
	}
	return &Program{cluster: c, process: p}, nil
}

// PID returns its process id, or why it has exited.
func (p *Program) PID() (int, error) {
	if p.process.exited() {
		return 0, p.process.exitError()
	}
	return p.process.cmd.Process.Pid, nil
}

// Restart kills it, and starts it again.
func (p *Program) Restart() error {
	p.process.kill()
	next, err := p.cluster.run(p.process.name, p.process.cmd.Path, p.process.cmd.Args[1:]...)
	if err == nil {
		p.process = next
	}
	return err
}
