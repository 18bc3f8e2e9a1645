// Command verify-api fails if the checkout breaks the Go API that a release exported.
//
// Usage, at the top of the checkout: go run ./hack/verify-api COMMIT
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: verify-api COMMIT")
		os.Exit(2)
	}
	if err := verify(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "verify-api:", err)
		os.Exit(1)
	}
}

func verify(release string) error {
	dir, err := os.MkdirTemp("", "gkeup-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := extract(release, dir); err != nil {
		return fmt.Errorf("cannot read the release %s: %w; in a shallow clone, run git fetch --unshallow", release, err)
	}
	found, err := breaks(dir, ".")
	if err != nil || len(found) == 0 {
		return err
	}
	return fmt.Errorf("these changes break users of the release %s; keep the old names beside the new ones:\n  %s", release, strings.Join(found, "\n  "))
}

// extract writes the files of a commit to dir.
func extract(commit, dir string) error {
	archive := filepath.Join(dir, "release.tar")
	if err := run("git", "archive", "--output", archive, commit); err != nil {
		return err
	}
	return run("tar", "-x", "-f", archive, "-C", dir)
}

func run(program string, args ...string) error {
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil && len(output) > 0 {
		return errors.New(strings.TrimSpace(string(output)))
	}
	return err
}
