package main

import (
	"os"
	"path/filepath"
	"strings"
)

// These would make the runtime's Python load the host's code, or bytecode that was not verified.
var hostPythonSettings = []string{
	"PYTHONHOME", "PYTHONPATH", "PYTHONPLATLIBDIR", "PYTHONUSERBASE", "PYTHONSTARTUP", "PYTHONINSPECT",
	"PYTHONPYCACHEPREFIX", "PYTHONOPTIMIZE", "PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__", "VIRTUAL_ENV",
}

// The runtime's OpenSSL knows only where the system it was built on keeps its certificates.
var hostCertificates = []string{
	"/etc/ssl/certs/ca-certificates.crt",                // Debian, Ubuntu, Arch
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", // Fedora, Red Hat
	"/etc/pki/tls/certs/ca-bundle.crt",                  // Amazon Linux
	"/etc/ssl/ca-bundle.pem",                            // SUSE
	"/etc/ssl/cert.pem",                                 // macOS, Alpine
}

// agentEnvironment is set in variables, not flags, so that it also holds for a Python that the agent starts.
func agentEnvironment(host []string, python, bundledCertificates string) []string {
	variables := map[string]string{}
	for _, variable := range host {
		name, value, _ := strings.Cut(variable, "=")
		if onWindows {
			name = strings.ToUpper(name)
		}
		variables[name] = value
	}
	for _, name := range hostPythonSettings {
		delete(variables, name)
	}
	variables["PYTHONNOUSERSITE"] = "1"
	variables["PYTHONDONTWRITEBYTECODE"] = "1"
	variables["HARNEST_AGENT_PROGRAM"] = program

	programs := append([]string{filepath.Dir(python)}, filepath.SplitList(variables["PATH"])...)
	variables["PATH"] = strings.Join(programs, string(filepath.ListSeparator))

	if !onWindows && variables["SSL_CERT_FILE"] == "" && variables["SSL_CERT_DIR"] == "" {
		variables["SSL_CERT_FILE"] = firstExisting(hostCertificates, bundledCertificates)
	}
	// Without /proc, this is how glibc learns where the libraries beside Python are.
	if _, err := os.Executable(); err != nil {
		variables["LD_ORIGIN_PATH"] = filepath.Dir(python)
	}

	environment := make([]string, 0, len(variables))
	for name, value := range variables {
		environment = append(environment, name+"="+value)
	}
	return environment
}

func firstExisting(locations []string, otherwise string) string {
	for _, location := range locations {
		if _, err := os.Stat(location); err == nil {
			return location
		}
	}
	return otherwise
}
