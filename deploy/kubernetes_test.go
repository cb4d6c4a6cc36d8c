//go:build kubernetes

// These tests need etcd, kube-apiserver and kubectl on PATH. CI does not run them.

package deploy_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/operate/local"
)

// apiServer is a Kubernetes API with no nodes or controllers behind it.
type apiServer struct{ flags []string }

func freePort(t *testing.T) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// serve runs a program until the test ends, and shows its log if that fails.
func serve(t *testing.T, program string, args ...string) *local.Process {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &log, &log
	p, err := local.Spawn(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%s ended its log with:\n%s", program, log.Bytes()[max(0, log.Len()-1000):])
		}
	})
	return p
}

func startAPIServer(t *testing.T) apiServer {
	t.Helper()
	dir, token, port := t.TempDir(), rand.Text(), freePort(t)
	tokens, certificate, key := filepath.Join(dir, "tokens.csv"), filepath.Join(dir, "apiserver.crt"), filepath.Join(dir, "apiserver.key")
	if err := os.WriteFile(tokens, []byte(token+",test,test,system:masters\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	etcd := fmt.Sprint("http://127.0.0.1:", freePort(t))
	serve(t, "etcd", "--data-dir", filepath.Join(dir, "etcd"), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", fmt.Sprint("http://127.0.0.1:", freePort(t)))
	// It makes its own certificate, whose key also serves for service accounts.
	server := serve(t, "kube-apiserver", "--etcd-servers", etcd, "--cert-dir", dir, "--token-auth-file", tokens,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprint("--secure-port=", port), "--endpoint-reconciler-type=none",
		"--service-account-issuer=test", "--service-account-key-file", key, "--service-account-signing-key-file", key)
	api := apiServer{[]string{
		"--kubeconfig", os.DevNull, "--cache-dir", dir, fmt.Sprint("--server=https://127.0.0.1:", port),
		"--certificate-authority", certificate, "--token", token, "--warnings-as-errors",
	}}
	for {
		out, err := api.try("", "get", "--raw", "/readyz")
		if err == nil {
			return api
		}
		select {
		case <-server.Done():
			t.Fatal("kube-apiserver exited; kubectl said: ", out)
		case <-time.After(time.Second):
		}
	}
}

func (api apiServer) try(stdin string, args ...string) (string, error) {
	cmd := exec.Command("kubectl", slices.Concat(api.flags, args)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (api apiServer) kubectl(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	out, err := api.try(stdin, args...)
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return out
}

func pod(spec string) string {
	return `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"probe"},"spec":` + spec + `}`
}

// nextRelease returns a folder that differs from the given one in its image.
func nextRelease(t *testing.T, folder string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("kubernetes")); err != nil {
		t.Fatal(err)
	}
	overlay, err := json.Marshal(map[string]any{
		"resources": []string{folder},
		"images":    []map[string]string{{"name": "registry.example.com/vessel-projector", "newTag": "next"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "kustomization.yaml"), overlay, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestKubernetesAdmitsAnInstallAndAnUpgrade(t *testing.T) {
	root := startAPIServer(t)
	for _, folder := range []string{"base", "secured"} {
		t.Run(folder, func(t *testing.T) {
			api := apiServer{slices.Concat(root.flags, []string{"--namespace", folder})}
			api.kubectl(t, "", "create", "namespace", folder)
			api.kubectl(t, "", "label", "namespace", folder, "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
			api.kubectl(t, "", "create", "serviceaccount", "default")
			projectors := func() string {
				return api.kubectl(t, "", "get", "deployment", "projector", "--ignore-not-found", "-o", "jsonpath={.spec.template.spec}")
			}

			// The manual's steps.
			for _, release := range []string{"kubernetes/" + folder, nextRelease(t, folder)} {
				before := projectors()
				api.kubectl(t, "", "delete", "--ignore-not-found", "job/projector-setup", "deployment/projector") // no controller here would finish a cascade
				api.kubectl(t, "", "apply", "--validate=strict", "-k", release, "-l", "app.kubernetes.io/component notin (projector,serve)")
				api.kubectl(t, "", "get", "job", "projector-setup")
				if projectors() != "" {
					t.Error("there are projectors before the setup Job had run")
				}
				api.kubectl(t, "", "apply", "--validate=strict", "-k", release)
				if after := projectors(); after == before || after == "" {
					t.Error("the projectors did not change")
				}
			}

			api.kubectl(t, "", "create", "job", "import", "--from=cronjob/projector-import")

			// Pod Security is enforced on pods alone, and no controller makes them here.
			create := []string{"create", "--dry-run=server", "--validate=strict", "-f", "-"}
			for workload, path := range map[string]string{
				"deployment/projector": ".spec", "deployment/projector-serve": ".spec", "job/projector-setup": ".spec",
				"cronjob/projector-verify": ".spec.jobTemplate.spec", "cronjob/projector-import": ".spec.jobTemplate.spec",
			} {
				api.kubectl(t, pod(api.kubectl(t, "", "get", workload, "-o", "jsonpath={"+path+".template.spec}")), create...)
			}
			for want, spec := range map[string]string{
				"violates PodSecurity": `{"containers":[{"name":"a","image":"a"}]}`,
				"unknown field":        `{"containers":[{"name":"a","image":"a","misspelled":true}]}`,
			} {
				if out, err := api.try(pod(spec), create...); err == nil || !strings.Contains(out, want) {
					t.Errorf("a bad pod was not refused with %q: %s", want, out)
				}
			}
		})
	}
}
