package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// The launch cache:
//
//	objects/             each content once; the trees are hardlinks to these
//	runtimes/, agents/   one tree for each digest
//	leases/              locked, shared, by every process that runs from a tree
//	write.lock           locked by whoever changes anything
//
// Nothing in it is believed: every launch verifies what it uses, so nothing needs flushing to disk.
type cache struct {
	root   string
	leases []*os.File
}

// A source creates a file that holds an object, or fails and leaves none.
type source interface {
	supply(o *object, target string) error
}

func openCache(folder string) (*cache, error) {
	const advice = "Set HARNEST_AGENT_CACHE to a folder that only this user can write."
	if folder == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("there is no cache folder: %w.\n%s", err, advice)
		}
		folder = filepath.Join(base, "harnest", "agents")
	}
	root, err := makeTrusted(folder)
	if err != nil {
		return nil, fmt.Errorf("cannot use the cache %s: %w.\n%s", folder, err, advice)
	}
	return &cache{root: root}, nil
}

func makeTrusted(folder string) (string, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return "", err
	}
	if err := checkAncestors(folder); err != nil {
		return "", err
	}
	for _, part := range []string{"v1", "v1/objects", "v1/runtimes", "v1/agents", "v1/leases"} {
		if err := os.MkdirAll(inside(folder, part), 0o755); err != nil {
			return "", err
		}
		if err := checkAccess(inside(folder, part)); err != nil {
			return "", err
		}
	}
	return filepath.Join(folder, "v1"), nil
}

// provide returns a folder that holds exactly the tree, and leases it for the life of this process.
func (c *cache) provide(kind string, wanted *tree, from source) (string, error) {
	lease, err := lock(inside(c.root, "leases/"+wanted.id), false)
	if err != nil {
		return "", err
	}
	c.leases = append(c.leases, lease)
	root := inside(c.root, kind+"/"+wanted.id)
	if !wanted.isIntact(root) {
		if err := c.publish(wanted, root, from); err != nil {
			return "", err
		}
	}
	now := time.Now()
	_ = os.Chtimes(root, now, now) // for `harnest cache`; a cache may be read-only
	return root, nil
}

func (c *cache) publish(wanted *tree, root string, from source) error {
	writing, err := lock(inside(c.root, "write.lock"), true)
	if err != nil {
		return err
	}
	defer writing.Close()
	if _, err := os.Lstat(root); err == nil {
		if wanted.isIntact(root) { // another launch was quicker
			return nil
		}
		// Other agents may be running from it, so it is mended where it stands.
		fmt.Fprintf(os.Stderr, "%s: restoring %s, where files were changed, added or removed\n", program, root)
		return c.fill(wanted, root, from)
	}
	// A launch that was killed leaves this folder, and the next one carries on with it.
	staged := root + ".partial"
	if err := c.fill(wanted, staged, from); err != nil {
		return err
	}
	return os.Rename(staged, root)
}

// fill turns whatever is at root into the tree.
func (c *cache) fill(wanted *tree, root string, from source) error {
	if _, err := os.Lstat(root); err == nil {
		strangers, err := wanted.strangers(root)
		if err != nil {
			return err
		}
		for _, stranger := range strangers {
			if err := os.RemoveAll(stranger); err != nil {
				return err
			}
		}
	}
	if err := c.makeFolders(wanted, root); err != nil {
		return err
	}
	return wanted.forEachObject(func(o *object) error {
		damaged := o.damagedPaths(root)
		if len(damaged) == 0 {
			return nil
		}
		stored, err := c.store(o, from)
		for _, location := range damaged {
			if err == nil {
				err = place(o, stored, location)
			}
		}
		return err
	})
}

func (c *cache) makeFolders(wanted *tree, root string) error {
	folders := map[string]bool{root: true}
	for name, isFolder := range wanted.isFolder {
		if isFolder {
			folders[inside(root, name)] = true
		}
	}
	for _, o := range wanted.objects {
		folders[filepath.Dir(c.location(o))] = true
	}
	for folder := range folders {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
	}
	return nil
}

func (c *cache) location(o *object) string {
	return inside(c.root, "objects/"+o.name())
}

// store returns the cache's own verified file for an object.
func (c *cache) store(o *object, from source) (string, error) {
	location := c.location(o)
	if info, err := os.Lstat(location); err == nil {
		if o.isSoundAt(location, info) {
			return location, nil
		}
		if err := os.RemoveAll(location); err != nil {
			return "", err
		}
	}
	return location, from.supply(o, location)
}

// A test replaces this to act as a file system without hardlinks.
var link = os.Link

func place(o *object, stored, target string) error {
	if link(stored, target) == nil {
		return nil
	}
	if err := os.RemoveAll(target); err != nil {
		return err
	}
	if link(stored, target) == nil {
		return nil
	}
	info, err := os.Lstat(stored)
	if err != nil {
		return err
	}
	return create(target, o, func(out io.Writer) error { return o.verifyFile(stored, info, out) })
}

// create makes a new file for an object, and removes it again if write fails.
func create(target string, o *object, write func(io.Writer) error) error {
	mode := os.FileMode(0o444)
	if onWindows {
		mode = 0o644 // one name of a read-only file cannot be deleted without changing all the others
	} else if o.executable {
		mode = 0o555
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	err = write(file)
	if closing := file.Close(); err == nil {
		err = closing
	}
	if err != nil {
		_ = os.Remove(target)
	}
	return err
}

// lock waits for a lock, which lasts until the file is closed or the process ends.
func lock(location string, exclusive bool) (*os.File, error) {
	access := os.O_RDONLY
	if exclusive {
		access = os.O_RDWR
	}
	for {
		file, err := os.OpenFile(location, access|os.O_CREATE, 0o644)
		if err != nil {
			return nil, err
		}
		if err := lockFile(file, exclusive); err != nil {
			file.Close()
			return nil, fmt.Errorf("cannot lock %s: %w", location, err)
		}
		// Pruning may have deleted the file while we waited for it.
		held, _ := file.Stat()
		if current, _ := os.Stat(location); os.SameFile(held, current) {
			return file, nil
		}
		file.Close()
	}
}
