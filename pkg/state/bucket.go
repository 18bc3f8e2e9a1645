package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/sizelimit"
)

// keptWrites is how many later writes may pass before a writer who got no
// answer can no longer tell what became of its own. Cloud Storage allows an
// object about one write a second.
const keptWrites = 128

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]+[a-z0-9]$`)

// bucket keeps each record in a Cloud Storage object.
type bucket struct {
	objects *objects
	prefix  string // ends in a slash
	cache   *cache
}

// head is what a write needs to know of the version that it replaces. Its zero value stands for no record.
type head struct {
	generation int64
	writes     []string
	record     *stored
}

func openBucket(ctx context.Context, location, area string, files *cache, o Options) (*bucket, error) {
	name, prefix, _ := strings.Cut(location, "/")
	if !bucketName.MatchString(name) {
		return nil, fmt.Errorf("%q is not a bucket name; give gs://BUCKET/PREFIX", name)
	}
	objects, err := openObjects(ctx, name, o)
	if err != nil {
		return nil, err
	}
	return &bucket{objects: objects, prefix: path.Join("/", prefix, area)[1:] + "/", cache: files}, nil
}

func (b *bucket) parallelReads() int { return 128 }

func (b *bucket) read(ctx context.Context, name string) (*file, error) {
	known := cmp.Or(b.cache.load(name), noFile)
	data, generation, err := b.objects.download(ctx, b.prefix+name, known.generation)
	switch {
	case err != nil:
		return nil, err
	case generation == 0:
		b.cache.keep(name, noFile)
		return noFile, nil
	case generation == known.generation:
		return known, nil
	}
	return b.keep(name, data, generation), nil
}

func (b *bucket) keep(name string, data []byte, generation int64) *file {
	f := b.cache.fileOf(name, b.objects.url(b.prefix+name), data)
	f.generation = generation
	b.cache.keep(name, f)
	return f
}

func (b *bucket) readHead(ctx context.Context, name string) (head, error) {
	f, err := b.read(ctx, name)
	if err != nil {
		return head{}, err
	}
	return headOf(f)
}

func headOf(f *file) (head, error) {
	record, err := f.decoded()
	if record == nil {
		return head{}, err
	}
	return head{generation: f.generation, writes: record.Writes, record: record}, nil
}

func (b *bucket) entries(ctx context.Context, prefix []string) ([]entry, error) {
	entries, err := b.objects.list(ctx, path.Join(b.prefix, path.Join(prefix...))+"/")
	for i, e := range entries {
		entries[i].name = strings.TrimPrefix(e.name, b.prefix)
	}
	return entries, err
}

func (b *bucket) swap(ctx context.Context, c change) (string, error) {
	// The cache saves a write a read. A stale file does no harm: the server checks its generation.
	f := b.cache.load(c.name)
	if f == nil || f.version != c.from || c.to == nil {
		var err error
		if f, err = b.read(ctx, c.name); err != nil {
			return "", err
		}
	}
	base, err := headOf(f)
	if err != nil {
		return "", err
	}
	if ok, err := c.applies(base.record); !ok {
		return "", err
	}
	if c.to == nil {
		return "", b.delete(ctx, c, base)
	}
	return b.put(ctx, c, base)
}

// put and delete can repeat a request freely, since its precondition holds
// once at most. But the repeat of one that landed is refused like a conflict,
// and only the record's list of writes tells the two apart.
func (b *bucket) put(ctx context.Context, c change, base head) (string, error) {
	id := newWriteID()
	writes := append([]string{id}, base.writes[:min(len(base.writes), keptWrites-1)]...)
	data, err := c.encode(base.record, writes)
	if err != nil {
		return "", err
	}
	generation, unanswered, err := b.objects.upload(ctx, b.prefix+c.name, data, base.generation)
	if err == nil {
		return b.keep(c.name, data, generation).version, nil
	}
	if status(err) != http.StatusPreconditionFailed && !sizelimit.Exceeded(err) {
		return "", err
	}
	now, readErr := b.readHead(ctx, c.name)
	switch {
	case slices.Contains(now.writes, id):
		return versionOf(data), nil
	case sizelimit.Exceeded(err):
		return "", unconfirmed(err)
	case readErr != nil:
		return "", readErr
	case unanswered && len(now.writes) >= keptWrites && !now.follows(base):
		return "", b.undecided(c)
	}
	return "", c.conflict()
}

func (b *bucket) delete(ctx context.Context, c change, base head) error {
	unanswered, err := b.objects.delete(ctx, b.prefix+c.name, base.generation)
	if sizelimit.Exceeded(err) {
		if current, readErr := readRecord(ctx, b, c.name); current != nil || readErr != nil {
			return unconfirmed(err)
		}
		return nil
	}
	if code := status(err); code != http.StatusPreconditionFailed && code != http.StatusNotFound {
		return err
	}
	now, err := b.readHead(ctx, c.name)
	switch {
	case err != nil || now.record == nil:
		return err
	case !unanswered || now.follows(base):
		return c.conflict()
	case len(now.writes) >= keptWrites:
		return b.undecided(c)
	}
	return nil // deleted, and since made anew
}

// follows reports whether h is known to have come from base by writes alone.
func (h head) follows(base head) bool {
	return len(base.writes) > 0 && slices.Contains(h.writes, base.writes[0])
}

// unconfirmed is for a write whose answer was too large to read, and that no read has shown since.
func unconfirmed(err error) error {
	return fmt.Errorf("%w, then run the command again: the write may have been made", err)
}

var errUndecided = errors.New("a write got no answer, and too many have followed to tell whether it was made; run the command again")

func (b *bucket) undecided(c change) error {
	return fmt.Errorf("record %s: %w", b.objects.url(b.prefix+c.name), errUndecided)
}
