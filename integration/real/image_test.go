//go:build real && linux

package real_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

func TestTheImageMigratesProjectsImportsAndServes(t *testing.T) {
	requireProgram(t, "buildah", "the package buildah")
	b := buildah{t, t.TempDir()}
	image := b.buildImage()

	const token = "a-token-of-the-image-test"
	mounted := t.TempDir()
	writeWithMode(t, filepath.Join(mounted, "tokens"), "oslo "+token+"\n", 0o644)
	writeWithMode(t, filepath.Join(mounted, "root-only"), "oslo "+token+"\n", 0o600)
	if err := os.Chmod(mounted, 0o755); err != nil {
		t.Fatal(err)
	}
	s := harness.Stock(t).SiteOf(t, b.launcher(image, mounted+":/mounted:ro"))

	s.Create(1)
	metrics, api := s.FreeAddress(), s.FreeAddress()
	stopAtEnd(t, s.Project("--listen", metrics))
	s.AwaitStatus(metrics, "/readyz", http.StatusOK)

	// Standard input is kept in /tmp while it is checked, and the image has no files of time zones.
	s.Feed("id,name,category,creation_center,visibility\n9074729,Belle Étoile,cargo,oslo,all_centers\n",
		"import", "vessels", "-", "--id-kind", "imo", "--zone", "Europe/Oslo", "--wait").Exits(0)

	// The image's user is not root.
	s.Run("serve", "--listen", api, "--tokens", "/mounted/root-only").Exits(2).Notes("permission denied")

	stopAtEnd(t, s.Start("serve", "--listen", api, "--tokens", "/mounted/tokens"))
	s.AwaitStatus(api, "/readyz", http.StatusOK)
	if body := getWithToken(t, "http://"+api+"/v1/centers/oslo/vessels", token); !strings.Contains(body, "Belle Étoile") {
		t.Errorf("the imported vessel is not in %s", body)
	}
	// .dockerignore must let the page's files through.
	if page := s.AwaitStatus(api, "/", http.StatusOK); !strings.Contains(page, "<html") {
		t.Errorf("the page is %q", page)
	}
}

// stopAtEnd sends SIGTERM to the program in a container when the test ends, and demands a clean exit.
// The signal cannot go to buildah, which turns SIGTERM into SIGKILL, and leaves its program running if it is killed.
func stopAtEnd(t *testing.T, p *harness.Process) {
	t.Cleanup(func() {
		if !p.Exited() {
			_ = syscall.Kill(innermost(p.Pid()), syscall.SIGTERM) // it fails only if the program has just exited
		}
		p.Wait().Exits(0)
	})
}

// innermost follows a process's children down to the last.
func innermost(pid int) int {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread) // a thread that has ended has none
		var child int
		if _, err := fmt.Sscan(string(children), &child); err == nil {
			return innermost(child)
		}
	}
	return pid
}

// buildah runs that program with storage of its own, and with no daemon or container runtime.
type buildah struct {
	t   *testing.T
	dir string
}

func (b buildah) commandLine(args ...string) []string {
	return append([]string{
		"env", "BUILDAH_ISOLATION=chroot", "TMPDIR=" + b.dir, "buildah", "--storage-driver", "vfs",
		"--root", filepath.Join(b.dir, "root"), "--runroot", filepath.Join(b.dir, "run"),
	}, args...)
}

func (b buildah) run(args ...string) string {
	b.t.Helper()
	return toolOutput(b.t, b.commandLine(args...)...)
}

// buildImage builds deploy/Dockerfile as it is, with this machine's Go and caches, and returns the image's name.
func (b buildah) buildImage() string {
	const image, root = "localhost/vessel-projector", "../.."
	file := filepath.Join(root, "deploy", "Dockerfile")
	dockerfile, err := os.ReadFile(file)
	if err != nil {
		b.t.Fatal(err)
	}
	b.standInForGo("docker.io/library/" + string(regexp.MustCompile(`golang:\S+`).Find(dockerfile)))

	goEnv := func(name string) string { return toolOutput(b.t, "go", "env", name) }
	b.run("build", "--pull-never", "--file", file, "--tag", image,
		"--volume", goEnv("GOROOT")+":/usr/local/go:ro",
		"--volume", goEnv("GOMODCACHE")+":/host/modules:ro",
		"--volume", goEnv("GOCACHE")+":/host/cache",
		root)
	return image
}

// standInForGo makes a base image with only what the Dockerfile uses of the real one, so that nothing is pulled.
func (b buildah) standInForGo(name string) {
	container := b.run("from", "scratch")
	files := []string{"/bin/sh", "/bin/ln", "/bin/mkdir"}
	libraries := toolOutput(b.t, append([]string{"ldd"}, files...)...)
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(libraries, -1) {
		files = append(files, match[1])
	}
	slices.Sort(files)

	tree := b.t.TempDir()
	toolOutput(b.t, slices.Concat([]string{"cp", "--dereference", "--parents", "--target-directory", tree},
		slices.Compact(files), []string{"/etc/ssl/certs/ca-certificates.crt"})...)
	toolOutput(b.t, "mkdir", filepath.Join(tree, "tmp"))
	b.run("copy", container, tree, "/")
	b.run("config", "--env", "PATH=/usr/local/go/bin:/bin", "--env", "GOPROXY=off", "--env", "GOTOOLCHAIN=local",
		"--env", "GOMODCACHE=/host/modules", "--env", "GOCACHE=/host/cache", container)
	b.run("commit", "--rm", container, name)
}

// launcher returns a script that runs the image's entry point with the script's arguments, as "docker run" would.
func (b buildah) launcher(image, volume string) string {
	var inspected struct {
		OCIv1 struct{ Config struct{ Entrypoint []string } }
	}
	if err := json.Unmarshal([]byte(b.run("inspect", "--type", "image", image)), &inspected); err != nil {
		b.t.Fatal(err)
	}
	container := b.run("from", "--pull-never", image)
	words := append(b.commandLine("run", "--volume", volume, container, "--"), inspected.OCIv1.Config.Entrypoint...)
	script := filepath.Join(b.dir, "projector")
	writeWithMode(b.t, script, fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", strings.Join(words, "' '")), 0o700)
	return script
}

func toolOutput(t *testing.T, commandLine ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), commandLine[0], commandLine[1:]...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &complaints)
	}
	return strings.TrimSpace(string(out))
}

func getWithToken(t *testing.T, url, token string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, http.NoBody)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}
