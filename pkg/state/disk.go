package state

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/gkeup/gkeup/internal/atomicfile"
	"github.com/gkeup/gkeup/internal/retry"
	"github.com/gkeup/gkeup/internal/sizelimit"
)

// disk keeps each record in a file. Writers take a lock that the system drops
// when its process dies; readers need none, since files are replaced whole.
type disk struct {
	records, locks string
	cache          *cache
}

func openDisk(dir, area string, files *cache) (*disk, error) {
	var err error
	if dir == "" {
		if dir, err = defaultDir(); err != nil {
			return nil, fmt.Errorf("no default folder: %w; set --state or XDG_STATE_HOME", err)
		}
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	return &disk{records: filepath.Join(dir, area), locks: filepath.Join(dir, "locks"), cache: files}, nil
}

func defaultDir() (string, error) {
	// The XDG specification has relative paths ignored.
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "gkeup"), nil
	}
	if dir := os.Getenv("LOCALAPPDATA"); runtime.GOOS == "windows" && dir != "" {
		return filepath.Join(dir, "gkeup"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "gkeup"), err
}

func (d *disk) path(name string) string { return filepath.Join(d.records, filepath.FromSlash(name)) }

func (d *disk) parallelReads() int { return 8 }

func (d *disk) read(ctx context.Context, name string) (*file, error) {
	var last stamp
	known := d.cache.load(name)
	if known != nil {
		last = known.stamp
	}
	f, err := d.readUnless(ctx, name, last)
	if f == nil && err == nil {
		return known, nil
	}
	return f, err
}

// readUnless returns nil if the file is as it was under the last stamp.
func (d *disk) readUnless(ctx context.Context, name string, last stamp) (*file, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	place, opened := d.path(name), time.Now()
	// A network file system may answer a bare stat from its cache, but asks the server at an open.
	handle, err := os.Open(place)
	if errors.Is(err, fs.ErrNotExist) {
		d.cache.forget(name)
		return noFile, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading a record: %w", err)
	}
	defer handle.Close()
	info, err := handle.Stat()
	if err != nil {
		return nil, fmt.Errorf("reading a record: %w", err)
	}
	if last.provesUnchanged(info) {
		return nil, nil
	}
	data, err := maxRecordSize.Read(handle, info.Size())
	if sizelimit.Exceeded(err) {
		return nil, oversizedRecord(place, err)
	}
	if err != nil {
		return nil, fmt.Errorf("reading a record: %w", err)
	}
	f := d.cache.fileOf(name, place, data)
	f.stamp = last.next(info, opened)
	d.cache.keep(name, f)
	return f, nil
}

func (d *disk) entries(ctx context.Context, prefix []string) ([]entry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	dir := path.Join(prefix...)
	children, err := os.ReadDir(d.path(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing records: %w", err)
	}
	var entries []entry
	for _, child := range children {
		switch {
		case len(prefix) == nameFolders:
			entries = append(entries, entry{name: path.Join(dir, child.Name())})
		case !child.Type().IsRegular(): // a folder, or a link to one
			below, err := d.entries(ctx, append(slices.Clip(prefix), child.Name()))
			if err != nil {
				return nil, err
			}
			entries = append(entries, below...)
		}
	}
	return entries, nil
}

func (d *disk) swap(ctx context.Context, c change) (string, error) {
	file := d.path(c.name)
	lock, err := d.lock(ctx, c.name)
	if err != nil {
		return "", fmt.Errorf("locking record %s: %w", file, err)
	}
	defer lock.Close()

	// A write goes by the content alone, whatever the stamp says.
	latest, err := d.readUnless(ctx, c.name, stamp{})
	if err != nil {
		return "", err
	}
	current, err := latest.decoded()
	if err != nil {
		return "", err
	}
	if ok, err := c.applies(current); !ok {
		return "", err
	}
	if c.to == nil {
		if err := os.Remove(file); err != nil {
			return "", fmt.Errorf("deleting a record: %w", err)
		}
		_ = os.Remove(filepath.Dir(file)) // fails, rightly, while the cluster has other managers
		return "", nil
	}
	data, err := c.encode(current, []string{newWriteID()})
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return "", fmt.Errorf("writing record %s: %w", file, err)
	}
	return versionOf(data), atomicfile.Write(file, data, d.fileMode())
}

// lock takes the lock of a cluster's folder. A lock file cannot be removed
// safely, so all clusters share a fixed set of 256.
func (d *disk) lock(ctx context.Context, name string) (*flock.Flock, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(d.locks), 0o700); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(d.locks, 0o777); err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(path.Dir(name)))
	lock := flock.New(filepath.Join(d.locks, fmt.Sprintf("%02x", sum[0])), flock.SetPermissions(d.fileMode()))
	backoff := retry.Backoff{Initial: time.Millisecond, Max: 50 * time.Millisecond}
	for {
		if locked, err := lock.TryLock(); locked || err != nil {
			return lock, err
		}
		if err := backoff.Wait(ctx); err != nil {
			return nil, fmt.Errorf("another process holds %s: %w", lock.Path(), err)
		}
	}
}

// fileMode gives the group the access that it has to the store's folder, so
// that a team can share one. A folder that gkeup made is private.
func (d *disk) fileMode() fs.FileMode {
	info, err := os.Stat(filepath.Dir(d.locks))
	if err != nil {
		return 0o600
	}
	return 0o600 | info.Mode().Perm()&0o060
}
