package main

import (
	"os"
	"syscall"
	"testing"
	"unsafe"
)

func openToEveryone(t *testing.T, location string) {
	const revision, accessListInformation = 1, 4
	rules, _ := syscall.UTF16PtrFromString("D:(A;OICI;FA;;;WD)")
	name, _ := syscall.UTF16PtrFromString(location)
	var descriptor uintptr
	ok, _, err := advapi32.NewProc("ConvertStringSecurityDescriptorToSecurityDescriptorW").Call(
		uintptr(unsafe.Pointer(rules)), revision, uintptr(unsafe.Pointer(&descriptor)), 0)
	if ok != 0 {
		ok, _, err = advapi32.NewProc("SetFileSecurityW").Call(uintptr(unsafe.Pointer(name)), accessListInformation, descriptor)
	}
	if ok == 0 {
		t.Fatal(err)
	}
}

func isLocked(t *testing.T, location string) bool {
	const exclusiveWithoutWaiting = 3
	file, err := os.Open(location)
	check(t, err)
	defer file.Close()
	var start syscall.Overlapped
	ok, _, _ := lockFileEx.Call(file.Fd(), exclusiveWithoutWaiting, 0, 1, 0, uintptr(unsafe.Pointer(&start)))
	return ok == 0
}
