package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestOptions(t *testing.T) {
	for line, expected := range map[string]string{
		"serve --port 1":                        "{default false [serve --port 1]}",
		"--runtime a run --runtime b":           "{a false [run --runtime b]}",
		"--server-config=s --runtime=a=b serve": "{a=b false [--server-config s serve]}",
		"run --help":                            "{default false [run --help]}",
		"--runtime a --help":                    "{ true []}",
		"--runtime":                             "--runtime needs a value",
		"--runtime serve":                       "a command must follow the options: serve or run",
	} {
		chosen, err := parseOptions(strings.Fields(line), "default")
		if fmt.Sprint(chosen) != expected && fmt.Sprint(err) != expected {
			t.Errorf("%s: %v, %v", line, chosen, err)
		}
	}
}

func TestTheAgentGetsArgumentsInputAndExitCodeButNotTheHostsPython(t *testing.T) {
	command := start(runnable(t), t.TempDir(), "run", `two "wörds" \`)
	command.Env = append(command.Env, "EXIT_CODE=7", "PYTHONPATH=host", "PYTHONHOME=host", "PYTHON_SERVICE=kept")
	command.Stdin = strings.NewReader("typed")
	output, _ := command.CombinedOutput()

	var seen observed
	if err := json.Unmarshal([]byte(strings.TrimPrefix(string(output), "started\n")), &seen); err != nil {
		t.Fatal(string(output))
	}
	if code := command.ProcessState.ExitCode(); code != 7 || seen.Input != "typed" || seen.Arguments[3] != `two "wörds" \` {
		t.Errorf("exit code %d, %+v", code, seen)
	}
	expectFiles(t, filepath.Dir(seen.Arguments[1]), agentFiles)
	environment := strings.Join(seen.Environment, "\n")
	for variable, expected := range map[string]bool{
		"PYTHONPATH=": false, "PYTHONHOME=": false, "PYTHON_SERVICE=kept": true, "PYTHONNOUSERSITE=1": true,
	} {
		if strings.Contains(environment, variable) != expected {
			t.Errorf("%s should be there: %v", variable, expected)
		}
	}
}

func TestSixteenFirstLaunchesAtOnce(t *testing.T) {
	location, cache := runnable(t), t.TempDir()
	failures := make(chan string)
	for count := 0; count < 16; count++ {
		go func() {
			output, err := start(location, cache, "run").CombinedOutput()
			if err == nil {
				output = nil
			}
			failures <- fmt.Sprint(string(output), err)
		}()
	}
	for count := 0; count < 16; count++ {
		if failure := <-failures; failure != "<nil>" {
			t.Error(failure)
		}
	}
}

// running returns an agent that has started, and what it prints from then on. It waits for its input to end.
func running(t *testing.T, cache string) (*exec.Cmd, io.Reader) {
	command := start(runnable(t), cache, "serve")
	input, keptOpen := pipe(t)
	output, printed := pipe(t)
	command.Stdin, command.Stdout = input, printed
	check(t, command.Start())
	check(t, printed.Close())
	t.Cleanup(func() { keptOpen.Close() })
	lines := bufio.NewReader(output)
	_, err := lines.ReadString('\n')
	check(t, err)
	return command, lines
}

func TestKillingTheExecutableEndsTheAgentAndItsLeases(t *testing.T) {
	cache := t.TempDir()
	command, output := running(t, cache)
	leases, _ := filepath.Glob(inside(cache, "v1/leases/*"))
	if len(leases) != 2 || !isLocked(t, leases[0]) || !isLocked(t, leases[1]) {
		t.Errorf("the runtime and the agent should be leased: %v", leases)
	}
	check(t, command.Process.Kill())
	_ = command.Wait()
	_, err := io.ReadAll(output) // ends only once the agent has
	check(t, err)
	if isLocked(t, leases[0]) {
		t.Error("a lease outlived its holder")
	}
}
