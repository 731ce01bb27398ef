//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

const startAdvice = "The cache's file system must allow programs to run (see HARNEST_AGENT_CACHE), " +
	"and this system needs the C library that the runtime was built with."

var ownUser = uint32(os.Geteuid())

// handOver replaces this process, so the agent has its id, signals, streams and exit code.
func handOver(command, environment []string, leases []*os.File) (int, error) {
	for _, lease := range leases {
		// Unlike the original, a duplicate stays open in the new program.
		if _, err := syscall.Dup(int(lease.Fd())); err != nil {
			return 0, err
		}
	}
	return 0, syscall.Exec(command[0], command, environment)
}

func lockFile(file *os.File, exclusive bool) error {
	how := syscall.LOCK_SH
	if exclusive {
		how = syscall.LOCK_EX
	}
	for {
		if err := syscall.Flock(int(file.Fd()), how); err != syscall.EINTR {
			return err
		}
	}
}

func othersCanWrite(info fs.FileInfo) bool {
	group := info.Sys().(*syscall.Stat_t).Gid
	return isOthers(info) || info.Mode()&0o002 != 0 || (info.Mode()&0o020 != 0 && !isOwnGroup(group))
}

// isOthers leaves out root, whom no permission stops anyway.
func isOthers(info fs.FileInfo) bool {
	owner := info.Sys().(*syscall.Stat_t).Uid
	return owner != ownUser && owner != 0
}

// Many systems give each user a group of the same name, and make new files writable by it.
func isOwnGroup(id uint32) bool {
	current, err := user.Current()
	if err != nil || current.Gid != strconv.Itoa(int(id)) {
		return false
	}
	group, err := user.LookupGroupId(current.Gid)
	return err == nil && group.Name == current.Username
}

func checkAccess(location string) error {
	info, err := os.Lstat(location)
	if err == nil && (othersCanWrite(info) || info.Mode()&fs.ModeSymlink != 0) {
		return fmt.Errorf("another user can write to %s", location)
	}
	return err
}

// checkAncestors refuses a folder that another user could swap for one of their own.
func checkAncestors(folder string) error {
	for ; ; folder = filepath.Dir(folder) {
		info, err := os.Lstat(folder)
		if err != nil {
			return err
		}
		// In a sticky folder, such as /tmp, users cannot move each other's files.
		if sticky := info.Mode()&fs.ModeSticky != 0; !sticky || isOthers(info) {
			if err := checkAccess(folder); err != nil {
				return err
			}
		}
		if folder == "/" {
			return nil
		}
	}
}
