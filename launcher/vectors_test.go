package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Harnest's own tests read the same file.
type vectors struct {
	Inventories []struct {
		Name, Text, Digest string
		Valid              bool
		Objects            []string
	}
	Paths      struct{ Everywhere, Nowhere, NotOnWindows []string }
	Executable struct {
		AgentFiles files
		Base64     []byte
	}
}

func sharedVectors(t *testing.T) (shared vectors) {
	check(t, json.Unmarshal([]byte(read(t, "../contracts/pack-vectors.json")), &shared))
	return shared
}

func TestInventories(t *testing.T) {
	for _, vector := range sharedVectors(t).Inventories {
		parsed, err := parseInventory([]byte(vector.Text), vector.Digest, false)
		if (err == nil) != vector.Valid {
			t.Errorf("%s: %v", vector.Name, err)
		} else if vector.Valid {
			names := []string{}
			for _, o := range parsed.objects {
				names = append(names, o.name())
			}
			if fmt.Sprint(names) != fmt.Sprint(vector.Objects) {
				t.Errorf("%s: objects %v", vector.Name, names)
			}
		}
	}
}

func TestPaths(t *testing.T) {
	expect := func(paths []string, elsewhere, windows bool) {
		for _, file := range paths {
			if staysInside(file, false) != elsewhere || staysInside(file, true) != windows {
				t.Errorf("%q is misjudged", file)
			}
		}
	}
	paths := sharedVectors(t).Paths
	expect(paths.Everywhere, true, true)
	expect(paths.Nowhere, false, false)
	expect(paths.NotOnWindows, true, false)
}

func TestAnExecutableThatHarnestWroteUnpacks(t *testing.T) {
	vector := sharedVectors(t).Executable
	location := filepath.Join(t.TempDir(), "agent")
	write(t, location, string(vector.Base64))
	file, err := os.Open(location)
	check(t, err)
	defer file.Close()
	self := &executable{file: file}
	check(t, self.readHeader())
	agent, err := self.archive(self.Agent)
	check(t, err)
	store, err := openCache(t.TempDir())
	check(t, err)
	root, err := store.provide("agents", agent.tree, agent)
	check(t, err)
	defer store.leases[0].Close()
	expectFiles(t, root, vector.AgentFiles)
}
