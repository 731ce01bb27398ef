package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEqualFilesShareStorageWithinAndAcrossRuntimes(t *testing.T) {
	cache, other := t.TempDir(), runtimeFiles()
	other["lib/new.py"] = "new"
	first, err := prepared(build{runtime: runtimeFiles(), embed: true}.write(t), "", cache)
	check(t, err)
	second, err := prepared(build{runtime: other, embed: true}.write(t), "", cache)
	check(t, err)
	expectFiles(t, first, runtimeFiles())
	expectFiles(t, second, other)
	if !sameFile(inside(first, "lib/a.py"), inside(first, "lib/deep/b.py")) ||
		!sameFile(inside(first, "lib/c.py"), inside(second, "lib/c.py")) {
		t.Fatal("equal files are stored twice")
	}
}

func TestFilesAreCopiedWhereHardlinksFail(t *testing.T) {
	link = func(string, string) error { return errors.New("not supported") }
	defer func() { link = os.Link }()
	root, err := prepared(build{runtime: runtimeFiles(), embed: true}.write(t), "", t.TempDir())
	check(t, err)
	expectFiles(t, root, runtimeFiles())
	if sameFile(inside(root, "lib/a.py"), inside(root, "lib/deep/b.py")) {
		t.Fatal("the copy was not tried")
	}
}

func TestADamagedCacheIsRepaired(t *testing.T) {
	location := build{runtime: runtimeFiles(), embed: true}.write(t)
	for name, damage := range map[string]func(root string){
		"a flipped byte":   func(root string) { write(t, inside(root, "lib/a.py"), "sAme") },
		"a longer file":    func(root string) { write(t, inside(root, "lib/c.py"), "other and more") },
		"a deleted file":   func(root string) { check(t, os.Remove(inside(root, "lib/deep/b.py"))) },
		"a deleted folder": func(root string) { check(t, os.RemoveAll(inside(root, "lib"))) },
		"an added file":    func(root string) { write(t, inside(root, "lib/added.pth"), "import os") },
		"an added folder":  func(root string) { write(t, inside(root, "lib/__pycache__/a.pyc"), "") },
		"a folder for a file": func(root string) {
			check(t, os.Remove(inside(root, "lib/c.py")))
			write(t, inside(root, "lib/c.py/inner"), "")
		},
		"a file for the tree": func(root string) {
			check(t, os.RemoveAll(root))
			write(t, root, "")
		},
		"an interrupted first launch": func(root string) {
			write(t, inside(root, "lib/c.py"), "oth")
			check(t, os.Remove(inside(root, "lib/a.py")))
			check(t, os.Rename(root, root+".partial"))
		},
	} {
		t.Log(name)
		cache := t.TempDir()
		root, err := prepared(location, "", cache)
		check(t, err)
		damage(root)
		_, err = prepared(location, "", cache)
		check(t, err)
		expectFiles(t, root, runtimeFiles())
	}
}

func TestEveryCutOrFlippedByteOfAnExecutableIsRefused(t *testing.T) {
	location, cache := build{launcher: "launcher", runtime: runtimeFiles(), embed: true}.write(t), t.TempDir()
	whole := read(t, location)
	_, err := prepared(location, "", cache)
	check(t, err)
	for index := 0; index < len(whole); index += 7 {
		flipped := []byte(whole)
		flipped[index] ^= 1
		for _, content := range []string{whole[:index], string(flipped)} {
			write(t, location, content)
			_, err := prepared(location, "", cache)
			expectRefusal(t, err, location, "is damaged")
		}
	}
}

func TestAChangedExecutableWithAFreshChecksumIsRefused(t *testing.T) {
	change := func(old, changed string) func(*executable, []byte) {
		return func(_ *executable, body []byte) { copy(body[bytes.LastIndex(body, []byte(old)):], changed) }
	}
	for words, edit := range map[string]func(*executable, []byte){
		"lib/c.py: its content":    change("other", "oTher"),
		"does not have the digest": change("lib/c.py", "../../c."),
		"was built for plan9":      func(header *executable, _ []byte) { header.OS = "plan9" },
		"its header is invalid":    func(header *executable, _ []byte) { header.Python = "../../python" },
		"its inventory":            func(header *executable, _ []byte) { header.Agent.Offset++ },
	} {
		location, cache := build{runtime: runtimeFiles(), embed: true, edit: edit}.write(t), t.TempDir()
		_, err := prepared(location, "", cache)
		expectRefusal(t, err, location, words)
		if published, _ := filepath.Glob(inside(cache, "v1/agents/*")); len(published) > 0 {
			t.Fatalf("%s: %v was published", words, published)
		}
	}
}

func TestAnAttachedPackSharesStorageWithTheCache(t *testing.T) {
	folder := runtimeFiles().writePack(t)
	root, err := prepared(build{runtime: runtimeFiles()}.write(t), folder, t.TempDir())
	check(t, err)
	expectFiles(t, root, runtimeFiles())
	for _, o := range runtimeFiles().tree(t).objects {
		if !sameFile(pack{folder}.location(o), inside(root, o.paths[0])) {
			t.Errorf("%s was copied", o.paths[0])
		}
	}
}

func TestAMissingOrDifferentPackIsRefused(t *testing.T) {
	location, other := build{runtime: runtimeFiles()}.write(t), files{pythonPath: "python"}.writePack(t)
	_, err := prepared(location, "", t.TempDir())
	expectRefusal(t, err, "needs its runtime pack", "--runtime")
	_, err = prepared(location, t.TempDir(), t.TempDir())
	expectRefusal(t, err, "is not a runtime pack")
	_, err = prepared(location, other, t.TempDir())
	expectRefusal(t, err, other, "is not the one")
}

func TestADamagedPackIsRefusedEvenWithAWarmCache(t *testing.T) {
	location, warm := build{runtime: runtimeFiles()}.write(t), t.TempDir()
	_, err := prepared(location, runtimeFiles().writePack(t), warm)
	check(t, err)
	object := "objects/" + files{"c": "other"}.tree(t).objects[0].name()
	replace := func(file, old, changed string) func(string) {
		return func(folder string) {
			write(t, inside(folder, file), strings.Replace(read(t, inside(folder, file)), old, changed, 1))
		}
	}
	for words, damage := range map[string]func(folder string){
		"its content is not":       replace(object, "other", "oTher"),
		"lib/c.py":                 replace(object, "other", "ot"),
		"it is missing":            func(folder string) { check(t, os.Remove(inside(folder, object))) },
		"does not have the digest": replace("inventory", "lib/c.py", "../c.py"),
		"harnest-runtime.json":     replace("harnest-runtime.json", "}", ""),
		"was built for":            replace("harnest-runtime.json", `"os":"`, `"os":"other-`),
	} {
		for _, cache := range []string{warm, t.TempDir()} {
			folder := runtimeFiles().writePack(t)
			damage(folder)
			_, err := prepared(location, folder, cache)
			expectRefusal(t, err, folder, words)
		}
	}
}

func TestACacheThatOthersCanWriteIsRefused(t *testing.T) {
	location := build{runtime: runtimeFiles(), embed: true}.write(t)
	for _, part := range []string{"", "v1", "v1/objects"} {
		cache := t.TempDir()
		_, err := prepared(location, "", cache)
		check(t, err)
		openToEveryone(t, inside(cache, part))
		_, err = prepared(location, "", cache)
		expectRefusal(t, err, "another user can write to", "HARNEST_AGENT_CACHE")
	}
}

// The checksum turns accidents away, so these get a fresh one and reach the readers behind it.
func TestRandomDamageUnderAFreshChecksumIsRefusedOrHarmless(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	numbers := []int64{math.MinInt64, -1, 0, 1, 9, 500, 1 << 40, math.MaxInt64}
	edit := func(header *executable, body []byte) {
		number := numbers[random.Intn(len(numbers))]
		fields := []*int64{&header.Agent.Offset, &header.Agent.Size, &header.Runtime.Offset, &header.Runtime.Size}
		if random.Intn(2) == 0 {
			*fields[random.Intn(len(fields))] = number
		}
		if random.Intn(2) == 0 {
			starts := []int64{header.Agent.Offset, 0, random.Int63n(int64(len(body)))}
			if start := starts[random.Intn(len(starts))]; start >= 0 && start < int64(len(body)-8) {
				binary.BigEndian.PutUint64(body[start:], uint64(numbers[random.Intn(len(numbers))]))
			}
		}
	}
	for round := 0; round < 250; round++ {
		location := build{runtime: runtimeFiles(), embed: true, edit: edit}.write(t)
		if root, err := prepared(location, "", t.TempDir()); err == nil {
			expectFiles(t, root, runtimeFiles())
		}
	}
}
