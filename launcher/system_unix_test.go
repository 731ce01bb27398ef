//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func openToEveryone(t *testing.T, location string) {
	check(t, os.Chmod(location, 0o777))
}

func isLocked(t *testing.T, location string) bool {
	file, err := os.Open(location)
	check(t, err)
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
}

func TestSignalsReachTheAgent(t *testing.T) {
	command, _ := running(t, t.TempDir())
	check(t, command.Process.Signal(syscall.SIGTERM))
	_ = command.Wait()
	if signal := command.ProcessState.Sys().(syscall.WaitStatus).Signal(); signal != syscall.SIGTERM {
		t.Errorf("ended by %v", signal)
	}
}

func TestALinkInTheCacheIsReplacedAndNeverFollowed(t *testing.T) {
	location := build{runtime: runtimeFiles(), embed: true}.write(t)
	for link, target := range map[string]string{"lib/deep": "", "lib/c.py": "c.py"} {
		cache, outside := t.TempDir(), t.TempDir()
		theirs := files{"b.py": "same", "c.py": "other"}
		for file, content := range theirs {
			write(t, inside(outside, file), content)
		}
		root, err := prepared(location, "", cache)
		check(t, err)
		check(t, os.RemoveAll(inside(root, link)))
		check(t, os.Symlink(inside(outside, target), inside(root, link)))
		_, err = prepared(location, "", cache)
		check(t, err)
		expectFiles(t, outside, theirs)
		check(t, os.RemoveAll(outside))
		expectFiles(t, root, runtimeFiles())
	}
}

func TestNothingThatOthersCanWriteIsRun(t *testing.T) {
	location, folder, cache := build{runtime: runtimeFiles()}.write(t), runtimeFiles().writePack(t), t.TempDir()
	expectPrivate := func(file string) string {
		root, err := prepared(location, folder, cache)
		check(t, err)
		if info, _ := os.Stat(inside(root, file)); info.Mode()&0o022 != 0 {
			t.Errorf("%s is %v", file, info.Mode())
		}
		return root
	}
	openToEveryone(t, pack{folder}.location(files{"c": "other"}.tree(t).objects[0]))
	root := expectPrivate("lib/c.py")
	for _, file := range []string{"lib/a.py", "lib/deep"} {
		openToEveryone(t, inside(root, file))
		expectPrivate(file)
	}
}

func TestACacheBelowAnOpenFolderIsRefusedUnlessThatIsSticky(t *testing.T) {
	parent := t.TempDir()
	openToEveryone(t, parent)
	_, err := openCache(inside(parent, "cache"))
	expectRefusal(t, err, "another user can write to")
	check(t, os.Chmod(parent, 0o777|os.ModeSticky))
	_, err = openCache(inside(parent, "cache"))
	check(t, err)
}

func TestACacheOfAnotherUserIsRefused(t *testing.T) {
	cache := t.TempDir()
	if os.Chown(cache, 4242, 4242) != nil { // only root may, so become the other user instead
		defer func(own uint32) { ownUser = own }(ownUser)
		ownUser++
	}
	_, err := openCache(cache)
	expectRefusal(t, err, "another user can write to")
}

func TestBundledCertificatesAreTheLastResort(t *testing.T) {
	defer func(usual []string) { hostCertificates = usual }(hostCertificates)
	hosts := inside(t.TempDir(), "host.pem")
	hostCertificates = []string{hosts}
	expect := func(expected string, host ...string) {
		environment := strings.Join(agentEnvironment(host, "python", "bundled.pem"), "\n") + "\n"
		if !strings.Contains(environment, "SSL_CERT_FILE="+expected+"\n") {
			t.Errorf("expected %s in %s", expected, environment)
		}
	}
	expect("bundled.pem")
	write(t, hosts, "")
	expect(hosts)
	expect("chosen.pem", "SSL_CERT_FILE=chosen.pem")
}
