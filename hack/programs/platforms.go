package programs

import "fmt"

// checkInstallable fails for a program that is known not to exist for the platform, before minutes go into the others.
func (f finder) checkInstallable(name Name) error {
	src := f.source(name)
	switch {
	case name == Etcd && f.platform == platform{"darwin", "arm64"}:
		return fmt.Errorf("etcd is not on PATH, and conda-forge has no etcd %s for Apple silicon; run `brew install etcd`, and try again", src.version)
	case src.pkg == serverPackage && src.version == defaultKubernetes && f.platform == platform{"darwin", "amd64"}:
		return fmt.Errorf("%s is not on PATH, and conda-forge has no Kubernetes %s for Intel Macs; "+
			"set %s to a version that it has, or use a Linux virtual machine or container", name, src.version, versionVariable)
	}
	return nil
}
