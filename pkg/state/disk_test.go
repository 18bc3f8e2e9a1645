package state

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/gkeup/gkeup/pkg/tree"
)

func TestReadingCreatesNothing(t *testing.T) {
	at := diskSite(t)
	s := at.open(t)
	_, err := s.Get(t.Context(), prod)
	wantIs(t, "get", err, ErrNotFound)
	must(s.List(t.Context(), Key{}))
	must(s.List(t.Context(), prod))
	must(NewUpdater(s).UpdateStatus(t.Context(), prod, func(*Status) error { return nil }))
	_, err = os.Stat(at.location)
	wantIs(t, "the folder", err, os.ErrNotExist)
}

func TestDefaultFolder(t *testing.T) {
	home, xdg := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("LOCALAPPDATA", "")
	fallback := filepath.Join(home, ".local", "state")
	for value, want := range map[string]string{xdg: xdg, "": fallback, "relative": fallback} {
		t.Setenv("XDG_STATE_HOME", value)
		ok(t, must(Open(t.Context(), "", Options{})).Put(t.Context(), newRecord(prod)))
		ok(t, os.Remove(filepath.Join(want, "gkeup", "records", prodName)))
	}
}

func TestKilledWriterLeavesNothingToRepair(t *testing.T) {
	if dir := os.Getenv("GKEUP_TEST_LOCK"); dir != "" {
		lock := must(must(openDisk(dir, "records", &cache{})).lock(t.Context(), prodName))
		defer lock.Close()
		fmt.Println("locked")
		must(io.ReadAll(os.Stdin))
		return
	}
	at := diskSite(t)
	holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	holder.Env = append(os.Environ(), "GKEUP_TEST_LOCK="+at.location)
	stdin, stdout := must(holder.StdinPipe()), must(holder.StdoutPipe())
	defer stdin.Close()
	ok(t, holder.Start())
	must(bufio.NewReader(stdout).ReadString('\n'))
	at.write("demo-project/us-central1/prod/.gkeup-1.tmp", `{"metad`)

	s := at.open(t)
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	wantIs(t, "put while locked", s.Put(brief, newRecord(prod)), context.DeadlineExceeded)

	ok(t, holder.Process.Kill())
	_ = holder.Wait()
	ok(t, s.Put(t.Context(), newRecord(prod)))
	if records := must(s.List(t.Context(), Key{})); len(records) != 1 {
		t.Errorf("the store holds %v", keysOf(records))
	}
}

// BenchmarkFleet uses a folder with 1,000 records of 11 resources, each with 10 claims.
func BenchmarkFleet(b *testing.B) {
	ctx, s := b.Context(), diskSite(b).open(b)
	r := newRecord(prod)
	r.Spec, r.Status.Resources = tree.Tree{}, map[string]*Resource{}
	for i := range 11 {
		resource, settings := &Resource{Kind: "Firewall", Name: fmt.Sprint(i), Claims: map[string]Claim{}}, tree.Tree{}
		for j := range 10 {
			resource.Claims[fmt.Sprint("config.labels.key", j)], settings[fmt.Sprint("key", j)] = Claim{Value: "value"}, "value"
		}
		r.Status.Resources[fmt.Sprint("projects/demo-project/global/firewalls/", i)], r.Spec[resource.Name] = resource, settings
	}
	for i := range 1000 {
		r.Metadata.Cluster, r.Metadata.ResourceVersion = fmt.Sprint("cluster-", i), ""
		ok(b, s.Put(ctx, r))
	}
	b.Run("List", func(b *testing.B) {
		for b.Loop() {
			must(s.List(ctx, Key{}))
		}
	})
	b.Run("UpdateStatus", func(b *testing.B) {
		for u := NewUpdater(s); b.Loop(); {
			must(u.UpdateStatus(ctx, r.Metadata.Key, func(s *Status) error {
				s.ClusterID = newWriteID()
				return nil
			}))
		}
	})
}
