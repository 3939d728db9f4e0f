package programs

import "fmt"

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "-" + p.arch }

// An asset is one file of an official release.
type asset struct {
	url       string
	checksums string // URL of a bare digest, or of sha256sum's output
	member    string // the program's path in a .tar.gz; empty if the file is the program
}

// A release locates a program's official build, or says why there is none to use.
type release func(name Name, version string, p platform) (asset, error)

func kubernetesRelease(name Name, version string, p platform) (asset, error) {
	if name != Kubectl && p.os != "linux" {
		return asset{}, fmt.Errorf("official server binaries exist only for Linux, not for macOS or others (this is %s); use conda-forge, or a Linux virtual machine or container", p)
	}
	url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/%s/%s/%s", version, p.os, p.arch, name)
	return asset{url: url, checksums: url + ".sha256"}, nil
}

func etcdRelease(_ Name, version string, p platform) (asset, error) {
	if p.os != "linux" {
		return asset{}, fmt.Errorf("etcd is downloaded only for Linux (this is %s); on macOS, run `brew install etcd`", p)
	}
	base := "https://github.com/etcd-io/etcd/releases/download/v" + version + "/"
	dir := fmt.Sprintf("etcd-v%s-%s", version, p)
	return asset{url: base + dir + ".tar.gz", checksums: base + "SHA256SUMS", member: dir + "/etcd"}, nil
}

func linterRelease(_ Name, version string, p platform) (asset, error) {
	base := "https://github.com/golangci/golangci-lint/releases/download/v" + version + "/"
	dir := fmt.Sprintf("golangci-lint-%s-%s", version, p)
	return asset{
		url:       base + dir + ".tar.gz",
		checksums: base + "golangci-lint-" + version + "-checksums.txt",
		member:    dir + "/golangci-lint",
	}, nil
}
