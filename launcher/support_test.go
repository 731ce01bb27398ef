package main

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sort"
	"strconv"
	"strings"
	"testing"
)

// The test binary plays two more parts, told apart by its name: the launcher, and the runtime's Python.
const (
	agentName  = "agent.exe"
	pythonPath = "python/python.exe"
)

func TestMain(m *testing.M) {
	switch program {
	case agentName:
		main()
	case filepath.Base(pythonPath):
		actAsPython()
	}
	os.Exit(m.Run())
}

type observed struct {
	Arguments   []string
	Environment []string
	Input       string
}

func actAsPython() {
	fmt.Println("started")
	input, _ := io.ReadAll(os.Stdin)
	_ = json.NewEncoder(os.Stdout).Encode(observed{os.Args[1:], os.Environ(), string(input)})
	code, _ := strconv.Atoi(os.Getenv("EXIT_CODE"))
	os.Exit(code)
}

// files maps paths to contents. Those that end in .exe are programs.
type files map[string]string

var agentFiles = files{"__main__.py": "main", "source/agent.py": "agent"}

func runtimeFiles() files {
	return files{pythonPath: "python", "lib/a.py": "same", "lib/deep/b.py": "same", "lib/c.py": "other", "cacert.pem": ""}
}

func (f files) inventory() (content []byte, digest string) {
	lines := []string{}
	for file, text := range f {
		kind := map[bool]string{false: "f", true: "x"}[strings.HasSuffix(file, ".exe")]
		lines = append(lines, fmt.Sprintf("%x %d %s %s\n", sha256.Sum256([]byte(text)), len(text), kind, file))
	}
	sort.Strings(lines)
	content = []byte(inventoryHeading + "\n" + strings.Join(lines, ""))
	return content, fmt.Sprintf("sha256:%x", sha256.Sum256(content))
}

func (f files) tree(t *testing.T) *tree {
	content, digest := f.inventory()
	parsed, err := parseInventory(content, digest, onWindows)
	check(t, err)
	return parsed
}

func (f files) appendArchive(t *testing.T, body *bytes.Buffer) section {
	frame := func(content []byte) {
		check(t, binary.Write(body, binary.BigEndian, int64(len(content))))
		body.Write(content)
	}
	offset := body.Len()
	content, digest := f.inventory()
	frame(content)
	for _, o := range f.tree(t).objects {
		var deflated bytes.Buffer
		writer, _ := flate.NewWriter(&deflated, flate.NoCompression)
		_, _ = io.WriteString(writer, f[o.paths[0]])
		check(t, writer.Close())
		frame(deflated.Bytes())
	}
	return section{digest, int64(offset), int64(body.Len() - offset)}
}

func (f files) writePack(t *testing.T) string {
	folder := t.TempDir()
	content, digest := f.inventory()
	manifest, _ := json.Marshal(map[string]string{"digest": digest, "os": runtime.GOOS, "arch": runtime.GOARCH})
	write(t, inside(folder, "harnest-runtime.json"), string(manifest))
	write(t, inside(folder, "inventory"), string(content))
	for _, o := range f.tree(t).objects {
		write(t, pack{folder}.location(o), f[o.paths[0]])
	}
	return folder
}

// A build is an executable before it is written. Its edit runs before the checksum is taken.
type build struct {
	launcher string
	runtime  files
	embed    bool
	edit     func(header *executable, body []byte)
}

func (b build) write(t *testing.T) string {
	body := bytes.NewBufferString(b.launcher)
	header := executable{Version: 1, OS: runtime.GOOS, Arch: runtime.GOARCH, Python: pythonPath, Certificates: "cacert.pem"}
	_, header.Runtime.Digest = b.runtime.inventory()
	if b.embed {
		header.Runtime = b.runtime.appendArchive(t, body)
	}
	header.Agent = agentFiles.appendArchive(t, body)
	if b.edit != nil {
		b.edit(&header, body.Bytes())
	}
	rendered, _ := json.Marshal(header)
	body.Write(rendered)
	end := trailer{HeaderSize: uint32(len(rendered)), Checksum: crc32.ChecksumIEEE(body.Bytes())}
	copy(end.Magic[:], trailerMagic)
	check(t, binary.Write(body, binary.BigEndian, end))
	location := filepath.Join(t.TempDir(), agentName)
	write(t, location, body.String())
	return location
}

// prepared does all that a launch does before Python starts, and returns the runtime's folder.
func prepared(location, packFolder, cacheFolder string) (string, error) {
	self, err := openExecutable(location)
	if err != nil {
		return "", err
	}
	defer self.file.Close()
	store, err := openCache(cacheFolder)
	if err != nil {
		return "", err
	}
	root, _, err := prepare(self, packFolder, store)
	for _, lease := range store.leases {
		lease.Close()
	}
	return root, err
}

// runnable writes an executable that really starts.
func runnable(t *testing.T) string {
	own, err := os.Executable()
	check(t, err)
	contents := runtimeFiles()
	contents[pythonPath] = read(t, own)
	return build{launcher: contents[pythonPath], runtime: contents, embed: true}.write(t)
}

func start(location, cacheFolder string, arguments ...string) *exec.Cmd {
	command := exec.Command(location, arguments...)
	command.Env = append(os.Environ(), "HARNEST_AGENT_CACHE="+cacheFolder, "HARNEST_AGENT_RUNTIME=")
	return command
}

func write(t *testing.T, location, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(location), 0o755))
	_ = os.Chmod(location, 0o755)
	check(t, os.WriteFile(location, []byte(content), 0o755))
}

func read(t *testing.T, location string) string {
	t.Helper()
	content, err := os.ReadFile(location)
	check(t, err)
	return string(content)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectRefusal(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("expected a refusal with %q, got %v", word, err)
		}
	}
}

func expectFiles(t *testing.T, root string, expected files) {
	t.Helper()
	found := files{}
	check(t, filepath.Walk(root, func(location string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			found[filepath.ToSlash(location[len(root)+1:])] = read(t, location)
		}
		return err
	}))
	if fmt.Sprint(found) != fmt.Sprint(expected) {
		t.Fatalf("expected %v, found %v", expected, found)
	}
}

func sameFile(first, second string) bool {
	one, _ := os.Stat(first)
	other, _ := os.Stat(second)
	return os.SameFile(one, other)
}

func pipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { reader.Close() })
	return reader, writer
}
