package local

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"
)

const playParent = "LOCAL_TEST_PARENT"

func TestChildDiesWithItsParent(t *testing.T) {
	if os.Getenv(playParent) != "" {
		child := exec.Command("sleep", "60")
		child.Stdout = os.Stdout
		p, err := Spawn(child)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println("spawned")
		<-p.Done()
		return
	}

	// The pipe stays open for as long as the parent or its child lives.
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cmd := exec.Command(os.Args[0], "-test.run=^TestChildDiesWithItsParent$")
	cmd.Env, cmd.Stdout = append(os.Environ(), playParent+"=1"), input
	parent, err := Spawn(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer parent.Kill()
	input.Close()
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "spawned\n" {
		t.Fatalf("the parent said %q (%v)", line, err)
	}

	parent.Kill()
	if err := output.SetReadDeadline(time.Now().Add(10 * time.Second)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(output); err != nil {
		t.Error("the child outlived its parent:", err)
	}
}

func TestChildOutlivesTheThreadThatAskedForIt(t *testing.T) {
	// Several, as the runtime spares the main thread if one lands there.
	children := make(chan *Process)
	for range 4 {
		go func() {
			runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
			p, err := Spawn(exec.Command("sleep", "0.3"))
			if err != nil {
				t.Error(err)
			}
			children <- p
		}()
	}
	for range 4 {
		if p := <-children; p != nil {
			if <-p.Done(); p.err != nil {
				t.Error("the child did not run to its end:", p.err)
			}
		}
	}
}
