// The launcher is the front of every agent executable. It verifies the agent and its runtime,
// keeps both as files in the launch cache, and hands the process over to the runtime's Python.
//
// The formats it reads are described in docs/reference/pack-formats.md.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const usage = `Usage: %[1]s [--runtime PACK] [--server-config FILE] COMMAND [ARGS]...

Commands:
  serve    Serve the agent over HTTP.
  run      Send the agent a message.
  mcp      Serve the agent to an MCP client, on standard input and output.
  runs     List the agent's runs, or show why one failed.
  usage    Sum tokens and cost by day, user or model.
  users    Export or erase all that is held for one user.
  backup   Copy the agent's stored data to a file.
  restore  Replace the agent's stored data with a backup.

Options:
  --runtime PACK        The runtime pack, where none is embedded (or set HARNEST_AGENT_RUNTIME).
  --server-config FILE  Replace the packaged server settings.
  -h, --help            Show this help. '%[1]s COMMAND --help' shows a command's own.

Files are unpacked into the user's cache folder, or into HARNEST_AGENT_CACHE.
`

// The exit code for an agent that could not be started. Any other is the agent's own.
const couldNotRun = 2

type options struct {
	pack      string
	help      bool
	forwarded []string
}

var program = filepath.Base(os.Args[0])

func main() {
	code, err := launch(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", program, err)
		code = couldNotRun
	}
	os.Exit(code)
}

func launch(arguments []string) (int, error) {
	if len(arguments) == 0 {
		fmt.Fprintf(os.Stderr, usage, program)
		return couldNotRun, nil
	}
	chosen, err := parseOptions(arguments, os.Getenv("HARNEST_AGENT_RUNTIME"))
	if err != nil {
		return 0, err
	}
	if chosen.help {
		fmt.Printf(usage, program)
		return 0, nil
	}
	path, err := ownPath()
	if err != nil {
		return 0, err
	}
	self, err := openExecutable(path)
	if err != nil {
		return 0, err
	}
	store, err := openCache(os.Getenv("HARNEST_AGENT_CACHE"))
	if err != nil {
		return 0, err
	}
	runtimeRoot, agentRoot, err := prepare(self, chosen.pack, store)
	if err != nil {
		return 0, err
	}
	python := inside(runtimeRoot, self.Python)
	command := append([]string{python, "-P", inside(agentRoot, "__main__.py")}, chosen.forwarded...)
	environment := agentEnvironment(os.Environ(), python, inside(runtimeRoot, self.Certificates))
	code, err := handOver(command, environment, store.leases)
	if err != nil {
		return 0, fmt.Errorf("cannot start %s: %w\n%s", python, err, startAdvice)
	}
	return code, nil
}

// prepare returns the folders of the runtime and the agent, every file in them verified.
func prepare(self *executable, packFolder string, store *cache) (runtimeRoot, agentRoot string, err error) {
	agent, err := self.archive(self.Agent)
	if err != nil {
		return "", "", err
	}
	switch {
	case packFolder != "":
		runtimeRoot, err = attach(packFolder, self, store)
	case self.Runtime.Size > 0:
		var embedded *archive
		if embedded, err = self.archive(self.Runtime); err == nil {
			runtimeRoot, err = store.provide("runtimes", embedded.tree, embedded)
		}
	default:
		err = fmt.Errorf(
			"this executable needs its runtime pack (%s).\nPass --runtime PACK before the command, or set HARNEST_AGENT_RUNTIME.",
			self.Runtime.Digest)
	}
	if err != nil {
		return "", "", err
	}
	agentRoot, err = store.provide("agents", agent.tree, agent)
	return runtimeRoot, agentRoot, err
}

// parseOptions takes the launcher's options from before the command. All else is the agent's.
func parseOptions(arguments []string, defaultPack string) (options, error) {
	chosen := options{pack: defaultPack}
	for len(arguments) > 0 {
		name, value, joined := strings.Cut(arguments[0], "=")
		if name == "-h" || name == "--help" {
			return options{help: true}, nil
		}
		if name != "--runtime" && name != "--server-config" {
			break
		}
		arguments = arguments[1:]
		if !joined && len(arguments) > 0 {
			value, arguments = arguments[0], arguments[1:]
		}
		switch {
		case value == "":
			return options{}, errors.New(name + " needs a value")
		case name == "--runtime":
			chosen.pack = value
		default:
			chosen.forwarded = append(chosen.forwarded, name, value)
		}
	}
	if len(arguments) == 0 {
		return options{}, errors.New("a command must follow the options: serve or run")
	}
	chosen.forwarded = append(chosen.forwarded, arguments...)
	return chosen, nil
}

func ownPath() (string, error) {
	if path, err := os.Executable(); err == nil {
		return path, nil
	}
	return exec.LookPath(os.Args[0]) // Linux without /proc
}
