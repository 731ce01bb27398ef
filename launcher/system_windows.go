package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"
)

const startAdvice = "Programs must be allowed to run from the cache (see HARNEST_AGENT_CACHE)."

var (
	kernel32 = syscall.NewLazyDLL("kernel32.dll")
	advapi32 = syscall.NewLazyDLL("advapi32.dll")

	lockFileEx                = kernel32.NewProc("LockFileEx")
	createJobObject           = kernel32.NewProc("CreateJobObjectW")
	setInformationJobObject   = kernel32.NewProc("SetInformationJobObject")
	assignProcessToJobObject  = kernel32.NewProc("AssignProcessToJobObject")
	getNamedSecurityInfo      = advapi32.NewProc("GetNamedSecurityInfoW")
	getAccessControlListEntry = advapi32.NewProc("GetAce")
)

// handOver runs the agent as a child that shares this console and cannot outlive this process.
func handOver(command, environment []string, leases []*os.File) (int, error) {
	defer runtime.KeepAlive(leases)
	if err := endChildrenOnExit(); err != nil {
		return 0, err
	}
	// The console sends Ctrl+C to the child as well. It decides what happens, and we wait for it.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM)
	child := exec.Command(command[0], command[1:]...)
	child.Env, child.Stdin, child.Stdout, child.Stderr = environment, os.Stdin, os.Stdout, os.Stderr
	err := child.Run()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		return exit.ExitCode(), nil
	}
	return 0, err
}

func endChildrenOnExit() error {
	const extendedLimitInformation, killOnJobClose = 9, 0x2000
	var limits struct { // JOBOBJECT_EXTENDED_LIMIT_INFORMATION
		_     [16]byte
		flags uint32
		_     [124]byte
	}
	limits.flags = killOnJobClose
	job, _, err := createJobObject.Call(0, 0)
	if job == 0 {
		return err
	}
	ok, _, err := setInformationJobObject.Call(
		job, extendedLimitInformation, uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits))
	if ok == 0 {
		return err
	}
	process, _ := syscall.GetCurrentProcess()
	if ok, _, err := assignProcessToJobObject.Call(job, uintptr(process)); ok == 0 {
		return err
	}
	return nil
}

func lockFile(file *os.File, exclusive bool) error {
	var flags uintptr
	if exclusive {
		flags = 2 // LOCKFILE_EXCLUSIVE_LOCK
	}
	var start syscall.Overlapped
	if ok, _, err := lockFileEx.Call(file.Fd(), flags, 0, 1, 0, uintptr(unsafe.Pointer(&start))); ok == 0 {
		return err
	}
	return nil
}

// A file inherits its access from the cache's folders, which checkAccess has seen.
func othersCanWrite(fs.FileInfo) bool { return false }

// A drive's root lets every user add folders, but not move those of others, so only the cache itself counts.
func checkAncestors(folder string) error { return checkAccess(folder) }

type accessList struct { // ACL
	_       [4]byte
	entries uint16
}

type accessEntry struct { // ACCESS_ALLOWED_ACE
	kind    byte
	_       [3]byte
	rights  uint32
	trustee syscall.SID
}

// checkAccess refuses a file or folder that anyone but this user or the system's administrators can change.
func checkAccess(location string) error {
	const fileObject, ownerAndAccessList, allowed = 1, 0x5, 0
	// Write and append data, delete a child; delete, change access, change owner; all, generic write.
	const changing = 0x2 | 0x4 | 0x40 | 0x10000 | 0x40000 | 0x80000 | 0x10000000 | 0x40000000
	name, err := syscall.UTF16PtrFromString(location)
	if err != nil {
		return err
	}
	var owner *syscall.SID
	var list *accessList
	var descriptor syscall.Handle
	failure, _, _ := getNamedSecurityInfo.Call(
		uintptr(unsafe.Pointer(name)), fileObject, ownerAndAccessList, uintptr(unsafe.Pointer(&owner)), 0,
		uintptr(unsafe.Pointer(&list)), 0, uintptr(unsafe.Pointer(&descriptor)))
	if failure != 0 {
		return fmt.Errorf("%s: %w", location, syscall.Errno(failure))
	}
	defer syscall.LocalFree(descriptor)
	safe := list != nil && isTrusted(owner) // with no list, everyone has every right
	for index := uintptr(0); safe && index < uintptr(list.entries); index++ {
		var entry *accessEntry
		ok, _, _ := getAccessControlListEntry.Call(uintptr(unsafe.Pointer(list)), index, uintptr(unsafe.Pointer(&entry)))
		safe = ok != 0 && (entry.kind != allowed || entry.rights&changing == 0 || isTrusted(&entry.trustee))
	}
	if !safe {
		return fmt.Errorf("another user can write to %s", location)
	}
	return nil
}

var trustedAccounts = map[string]bool{
	ownAccount():   true,
	"S-1-5-18":     true, // SYSTEM
	"S-1-5-32-544": true, // Administrators
	"S-1-3-0":      true, // CREATOR OWNER
	"S-1-3-4":      true, // OWNER RIGHTS
}

func isTrusted(account *syscall.SID) bool {
	id, err := account.String()
	return err == nil && trustedAccounts[id]
}

func ownAccount() string {
	token, err := syscall.OpenCurrentProcessToken()
	if err != nil {
		return ""
	}
	defer token.Close()
	user, err := token.GetTokenUser()
	if err != nil {
		return ""
	}
	id, _ := user.User.Sid.String()
	return id
}
