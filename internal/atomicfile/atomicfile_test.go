package atomicfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestReadersSeeWholeFiles(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not replace a file that is open")
	}
	path := filepath.Join(t.TempDir(), "file")
	const size = 1 << 18
	if err := Write(path, make([]byte, size), 0o644); err != nil {
		t.Fatal(err)
	}
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 20 && err == nil; i++ {
			err = Write(path, bytes.Repeat([]byte{byte(i)}, size), 0o600)
		}
		done <- err
	}()
	for len(done) == 0 {
		if data, err := os.ReadFile(path); err != nil || len(data) != size || data[0] != data[size-1] {
			t.Errorf("read %d bytes of %d, error %v", len(data), size, err)
			break
		}
	}
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("mode is %v, want 0600", info.Mode())
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestFailureLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	for name, path := range map[string]string{
		"a folder":         dir,
		"a missing folder": filepath.Join(dir, "missing", "file"),
		"a failed rename":  filepath.Join(dir, strings.Repeat("n", 300)),
	} {
		err := Write(path, []byte("new"), 0o600)
		if err == nil || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), ".tmp") {
			t.Errorf("%s: got %v, want an error that names the path alone", name, err)
		}
		if name == "a missing folder" && !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v hides its cause", name, err)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 0 {
			t.Errorf("%s: left %v", name, entries)
		}
	}
}

func TestLinkIsFollowed(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(target, link); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
	if err := errors.Join(Write(target, []byte("old"), 0o600), Write(link, []byte("new"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if data, _ := os.ReadFile(target); string(data) != "new" {
		t.Errorf("the target holds %q", data)
	}
}
