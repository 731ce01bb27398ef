package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// A pack is a runtime kept beside the executables that share it.
type pack struct {
	folder string
}

// attach returns the cache's copy of a pack, having verified both.
func attach(folder string, self *executable, store *cache) (string, error) {
	attached := pack{folder}
	if err := attached.checkIdentity(self.Runtime.Digest); err != nil {
		return "", err
	}
	inventory, err := os.ReadFile(inside(folder, "inventory"))
	if err != nil {
		return "", attached.damaged(err)
	}
	parsed, err := parseInventory(inventory, self.Runtime.Digest, onWindows)
	if err != nil {
		return "", attached.damaged(err)
	}
	root, err := store.provide("runtimes", parsed, attached)
	if err != nil {
		return "", err
	}
	// A warm cache would hide a damaged pack until the day that the cache is emptied.
	return root, parsed.forEachObject(func(o *object) error {
		stored, _ := os.Stat(attached.location(o))
		cached, _ := os.Lstat(inside(root, o.paths[0]))
		if os.SameFile(stored, cached) {
			return nil
		}
		return attached.read(o, io.Discard)
	})
}

func (p pack) checkIdentity(digest string) error {
	content, err := os.ReadFile(inside(p.folder, "harnest-runtime.json"))
	if err != nil {
		return fmt.Errorf("%s is not a runtime pack: %w", p.folder, err)
	}
	var manifest struct{ Digest, OS, Arch string }
	if err := json.Unmarshal(content, &manifest); err != nil {
		return p.damaged(fmt.Errorf("harnest-runtime.json: %w", err))
	}
	if built := manifest.OS + "/" + manifest.Arch; built != platform {
		return fmt.Errorf("the runtime pack %s was built for %s, and this machine is %s", p.folder, built, platform)
	}
	if manifest.Digest != digest {
		return fmt.Errorf(
			"the runtime pack %s is not the one this executable was compiled against.\n  needed: %s\n  found:  %s\n"+
				"Attach that pack, or compile the agent against this one.", p.folder, digest, manifest.Digest)
	}
	return nil
}

func (p pack) location(o *object) string {
	return inside(p.folder, "objects/"+o.name())
}

func (p pack) supply(o *object, target string) error {
	// The link is verified, not the pack's name for it, which another user might still redirect.
	if os.Link(p.location(o), target) == nil {
		if info, err := os.Lstat(target); err == nil && o.isSoundAt(target, info) && checkAccess(target) == nil {
			return nil
		}
		if err := os.Remove(target); err != nil {
			return err
		}
	}
	return create(target, o, func(out io.Writer) error { return p.read(o, out) })
}

func (p pack) read(o *object, out io.Writer) error {
	info, err := os.Stat(p.location(o))
	if err == nil {
		err = o.verifyFile(p.location(o), info, out)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("it is missing")
	} else if !errors.Is(err, errMismatch) {
		return err
	}
	return p.damaged(fmt.Errorf("%s (objects/%s): %w", o.paths[0], o.name(), err))
}

func (p pack) damaged(cause error) error {
	return fmt.Errorf("the runtime pack %s is damaged: %w.\nCopy or build it again.", p.folder, cause)
}
