package state

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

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

	// heads holds the latest head seen of each name, which saves a write a read.
	// A stale one does no harm: the server checks its generation.
	heads sync.Map
}

// head is what a write needs to know of the version that it replaces. Its zero value stands for no record.
type head struct {
	version    string
	generation int64
	writes     []string
}

func openBucket(ctx context.Context, location, area string, o Options) (*bucket, error) {
	name, prefix, _ := strings.Cut(location, "/")
	if !bucketName.MatchString(name) {
		return nil, fmt.Errorf("%q is not a bucket name; give gs://BUCKET/PREFIX", name)
	}
	objects, err := openObjects(ctx, name, o)
	if err != nil {
		return nil, err
	}
	return &bucket{objects: objects, prefix: path.Join("/", prefix, area)[1:] + "/"}, nil
}

func (b *bucket) get(ctx context.Context, name string) (*stored, error) {
	s, _, err := b.read(ctx, name)
	return s, err
}

func (b *bucket) read(ctx context.Context, name string) (*stored, head, error) {
	data, generation, err := b.objects.download(ctx, b.prefix+name)
	if err != nil {
		return nil, head{}, err
	}
	if generation == 0 {
		b.heads.Store(name, head{})
		return nil, head{}, nil
	}
	s, err := decode(name, b.objects.url(b.prefix+name), data)
	if err != nil {
		return nil, head{}, err
	}
	h := head{version: s.Metadata.ResourceVersion, generation: generation, writes: s.Writes}
	b.heads.Store(name, h)
	return s, h, nil
}

func (b *bucket) names(ctx context.Context, prefix []string) ([]string, error) {
	names, err := b.objects.list(ctx, path.Join(b.prefix, path.Join(prefix...))+"/")
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, b.prefix)
	}
	return names, err
}

func (b *bucket) swap(ctx context.Context, c change) (string, error) {
	cached, known := b.heads.Load(c.name)
	base, _ := cached.(head)
	if !known || base.version != c.from || c.to == nil {
		current, h, err := b.read(ctx, c.name)
		if err != nil {
			return "", err
		}
		if ok, err := c.applies(current); !ok {
			return "", err
		}
		base = h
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
	data, err := encode(c.to, writes)
	if err != nil {
		return "", err
	}
	version := versionOf(data)
	generation, unanswered, err := b.objects.upload(ctx, b.prefix+c.name, data, base.generation)
	if err == nil {
		b.heads.Store(c.name, head{version: version, generation: generation, writes: writes})
		return version, nil
	}
	if status(err) != http.StatusPreconditionFailed && !sizelimit.Exceeded(err) {
		return "", err
	}
	_, now, readErr := b.read(ctx, c.name)
	switch {
	case slices.Contains(now.writes, id):
		return version, nil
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
		if current, readErr := b.get(ctx, c.name); current != nil || readErr != nil {
			return unconfirmed(err)
		}
		return nil
	}
	if code := status(err); code != http.StatusPreconditionFailed && code != http.StatusNotFound {
		return err
	}
	current, now, err := b.read(ctx, c.name)
	switch {
	case err != nil || current == nil:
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
