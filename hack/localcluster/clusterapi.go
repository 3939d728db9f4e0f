package localcluster

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// ClusterAPIModule is the version of Cluster API that the tests run against. Sundown does not link it.
const ClusterAPIModule = "sigs.k8s.io/cluster-api@v1.13.6"

// InstallClusterAPI applies Cluster API's CRDs of these names, such as machines, or all if none is named.
// It returns the folder of the module's manifests.
func (c *Cluster) InstallClusterAPI(ctx context.Context, resources ...string) (config string, err error) {
	var module struct{ Dir string }
	output, err := exec.CommandContext(ctx, "go", "mod", "download", "-json", ClusterAPIModule).Output()
	if err == nil {
		err = json.Unmarshal(output, &module)
	}
	if err != nil {
		return "", fmt.Errorf("download %s: %w: %s", ClusterAPIModule, err, output)
	}
	config = filepath.Join(module.Dir, "config")
	files := []string{"--filename=" + filepath.Join(config, "crd", "bases")}
	if len(resources) > 0 {
		files = nil
	}
	for _, resource := range resources {
		files = append(files, "--filename="+filepath.Join(config, "crd", "bases", "cluster.x-k8s.io_"+resource+".yaml"))
	}
	for _, args := range [][]string{{"apply", "--server-side"}, {"wait", "--for=condition=Established"}} {
		if _, err := c.runKubectl(ctx, nil, append(args, files...)...); err != nil {
			return "", err
		}
	}
	return config, nil
}

var clusterAPIService = regexp.MustCompile(`service:\s+name: webhook-service\s+namespace: system\s+path: (\S+)`)

// RunClusterAPI starts Cluster API's own controller, with its webhooks. Their port listens on every interface,
// so the caller has to be in a network namespace of its own.
func (c *Cluster) RunClusterAPI(ctx context.Context, program string) error {
	config, err := c.InstallClusterAPI(ctx)
	if err != nil {
		return err
	}
	ports, err := freePorts(2)
	if err != nil {
		return err
	}
	webhooks, err := os.ReadFile(filepath.Join(config, "webhook", "manifests.yaml"))
	if err != nil {
		return err
	}
	webhooks = clusterAPIService.ReplaceAll(webhooks, fmt.Appendf(nil, "url: https://%s${1}\n    caBundle: %s", address(ports[0]), base64.StdEncoding.EncodeToString(c.ca.pem)))
	if _, err := c.runKubectl(ctx, webhooks, "apply", "-f", "-"); err != nil {
		return err
	}
	running, err := c.Run(program, fmt.Sprint("--webhook-port=", ports[0]), "--webhook-cert-dir="+c.Dir, "--health-addr="+address(ports[1]), "--diagnostics-address=0",
		"--skip-crd-migration-phases=StorageVersionMigration", "--skip-crd-migration-phases=CleanupManagedFields")
	if err != nil {
		return err
	}
	return await(ctx, "Cluster API to be ready", func(ctx context.Context) error {
		return getOK(ctx, http.DefaultClient, "http://"+address(ports[1])+"/readyz")
	}, running.process)
}
