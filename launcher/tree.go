package main

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	inventoryHeading = "harnest-inventory 1"
	onWindows        = runtime.GOOS == "windows"
)

var errMismatch = errors.New("its content is not what was built")

// An object is one stored content, with every path at which a tree holds it.
type object struct {
	sha256     string
	size       int64
	executable bool
	paths      []string
}

// A tree is a parsed inventory. It holds regular files only, so nothing in it can point elsewhere.
type tree struct {
	id       string
	objects  []*object
	isFolder map[string]bool // every path that belongs to the tree
}

func (o *object) name() string {
	name := o.sha256[:2] + "/" + o.sha256
	if o.executable {
		return name + ".x"
	}
	return name
}

func parseInventory(inventory []byte, digest string, windows bool) (*tree, error) {
	sum := sha256.Sum256(inventory)
	id := hex.EncodeToString(sum[:])
	if "sha256:"+id != digest {
		return nil, fmt.Errorf("its inventory does not have the digest %s", digest)
	}
	lines := strings.Split(strings.TrimSuffix(string(inventory), "\n"), "\n")
	if lines[0] != inventoryHeading {
		return nil, errors.New("its inventory has an unknown format")
	}
	parsed := &tree{id: id, isFolder: make(map[string]bool, len(lines))}
	known := make(map[string]*object, len(lines))
	for _, line := range lines[1:] {
		content, file, ok := parseLine(line)
		if !ok || !staysInside(file, windows) || !parsed.addFile(file) {
			return nil, fmt.Errorf("its inventory has the invalid line %q", line)
		}
		key := line[:len(line)-len(file)]
		if known[key] == nil {
			known[key] = content
			parsed.objects = append(parsed.objects, content)
		}
		known[key].paths = append(known[key].paths, file)
	}
	return parsed, nil
}

// parseLine reads "SHA256 SIZE KIND PATH".
func parseLine(line string) (content *object, file string, ok bool) {
	fields := strings.SplitN(line, " ", 4)
	if len(fields) != 4 {
		return nil, "", false
	}
	hash, kind := fields[0], fields[2]
	size, err := strconv.ParseUint(fields[1], 10, 63)
	ok = err == nil && len(hash) == 64 && strings.Trim(hash, "0123456789abcdef") == "" && (kind == "f" || kind == "x")
	return &object{sha256: hash, size: int64(size), executable: kind == "x"}, fields[3], ok
}

// Windows reads these as a drive, a stream, a device or another file's name.
var windowsSpecial = regexp.MustCompile(`(?i):|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)$`)

func staysInside(file string, windows bool) bool {
	for _, part := range strings.Split(file, "/") {
		if part == "" || part == "." || part == ".." || (windows && windowsSpecial.MatchString(part)) {
			return false
		}
	}
	return strings.IndexFunc(file, func(r rune) bool { return r < ' ' || r == '\\' }) < 0
}

// addFile fails if the path is taken, or lies below a file.
func (t *tree) addFile(file string) bool {
	if _, taken := t.isFolder[file]; taken {
		return false
	}
	t.isFolder[file] = false
	for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
		if isFolder, seen := t.isFolder[folder]; seen {
			return isFolder
		}
		t.isFolder[folder] = true
	}
	return true
}

// strangers lists what lies below root and has no place there. Hashes alone would miss an added .pth file.
func (t *tree) strangers(root string) (found []string, err error) {
	err = filepath.WalkDir(root, func(location string, entry fs.DirEntry, unreadable error) error {
		if entry == nil {
			return unreadable
		}
		isFolder, belongs := true, true
		if location != root {
			isFolder, belongs = t.isFolder[filepath.ToSlash(location[len(root)+1:])]
		}
		if belongs && unreadable == nil && entry.IsDir() == isFolder && (!isFolder || isPrivate(entry)) {
			return nil
		}
		found = append(found, location)
		if entry.IsDir() {
			return filepath.SkipDir
		}
		return nil
	})
	return found, err
}

func isPrivate(folder fs.DirEntry) bool {
	info, err := folder.Info()
	return err == nil && !othersCanWrite(info)
}

// isIntact reports whether root holds exactly this tree.
func (t *tree) isIntact(root string) bool {
	alone := make(chan bool, 1)
	go func() {
		found, err := t.strangers(root)
		alone <- err == nil && len(found) == 0
	}()
	err := t.forEachObject(func(o *object) error {
		if len(o.damagedPaths(root)) > 0 {
			return errMismatch
		}
		return nil
	})
	return <-alone && err == nil
}

// forEachObject works on every core, and stops at the first failure.
func (t *tree) forEachObject(work func(*object) error) error {
	var next atomic.Int64
	total, workers := int64(len(t.objects)), runtime.NumCPU()
	results := make(chan error, workers)
	for worker := 0; worker < workers; worker++ {
		go func() {
			for index := next.Add(1) - 1; index < total; index = next.Add(1) - 1 {
				if err := work(t.objects[index]); err != nil {
					next.Store(total)
					results <- err
					return
				}
			}
			results <- nil
		}()
	}
	var first error
	for worker := 0; worker < workers; worker++ {
		if err := <-results; first == nil {
			first = err
		}
	}
	return first
}

// damagedPaths lists the object's places below root that do not hold it. Hardlinks are hashed once.
func (o *object) damagedPaths(root string) (damaged []string) {
	var verified fs.FileInfo
	for _, file := range o.paths {
		location := inside(root, file)
		info, err := os.Lstat(location)
		if err == nil && (os.SameFile(info, verified) || o.isSoundAt(location, info)) {
			verified = info
		} else {
			damaged = append(damaged, location)
		}
	}
	return damaged
}

// isSoundAt reports whether a file holds the object, can be used as it, and is out of other users' reach.
func (o *object) isSoundAt(location string, info fs.FileInfo) bool {
	usable := onWindows || !o.executable || info.Mode()&0o100 != 0
	return usable && !othersCanWrite(info) && o.verifyFile(location, info, io.Discard) == nil
}

// verifyFile checks a file's content, which it also sends to out.
func (o *object) verifyFile(location string, info fs.FileInfo, out io.Writer) error {
	if !info.Mode().IsRegular() || info.Size() != o.size {
		return errMismatch
	}
	file, err := os.Open(location)
	if err != nil {
		return err
	}
	defer file.Close()
	return o.verify(file, out)
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

func (o *object) verify(content io.Reader, out io.Writer) error {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	hash := sha256.New()
	if _, err := io.CopyBuffer(io.MultiWriter(hash, out), io.LimitReader(content, o.size), buffer[:]); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != o.sha256 {
		return errMismatch
	}
	return nil
}

func inside(root, file string) string {
	return root + string(filepath.Separator) + filepath.FromSlash(file)
}
