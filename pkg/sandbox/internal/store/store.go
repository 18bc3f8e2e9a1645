// Package store holds the emulated cloud as encoded JSON objects in named
// buckets, in memory or in a directory that several processes share.
package store

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/pkg/sandbox/internal/doc"
)

// Store runs one transaction at a time.
type Store struct {
	// lock guards the other fields. It is a channel so that waiting for it can be
	// cancelled, and counts as idle under testing/synctest.
	lock   chan struct{}
	data   data
	file   *file // nil in memory
	closed bool
}

// Open returns the store in dir, or one in memory if dir is empty.
func Open(ctx context.Context, dir string) (*Store, error) {
	s := &Store{lock: make(chan struct{}, 1)}
	if dir != "" {
		var err error
		if s.file, err = openFile(dir); err != nil {
			return nil, err
		}
	}
	if err := s.Update(ctx, func(*Tx) {}); err != nil {
		return nil, err
	}
	return s, nil
}

// Close waits for the running transaction and refuses later ones.
func (s *Store) Close() {
	s.lock <- struct{}{}
	s.closed = true
	<-s.lock
}

// Update runs fn on the newest state and keeps all of its writes or none.
func (s *Store) Update(ctx context.Context, fn func(*Tx)) error {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.closed {
		return errors.New("the sandbox is closed")
	}
	if s.file != nil {
		if err := s.file.acquire(ctx); err != nil {
			return err
		}
		defer s.file.release()
		if err := s.file.catchUp(&s.data); err != nil {
			return err
		}
	}
	tx := &Tx{data: &s.data}
	defer tx.rollBack(0)
	fn(tx)
	if s.file != nil && len(tx.undo) > 0 {
		if err := s.file.commit(&s.data, tx.undo); err != nil {
			return err
		}
	}
	tx.undo = nil
	return nil
}

// data is the whole state. A stored value is never modified, so readers may keep it.
type data struct {
	buckets map[string]*bucket
	size    int64
}

type bucket struct {
	values map[string][]byte
	keys   []string // sorted
}

func (d *data) bucket(name string) *bucket {
	if d.buckets[name] == nil {
		if d.buckets == nil {
			d.buckets = map[string]*bucket{}
		}
		d.buckets[name] = &bucket{values: map[string][]byte{}}
	}
	return d.buckets[name]
}

// set stores value, or deletes the key if value is nil, and returns the old value.
func (d *data) set(name, key string, value []byte) []byte {
	b := d.bucket(name)
	old := b.values[key]
	d.size += int64(len(value) - len(old))
	i, found := slices.BinarySearch(b.keys, key)
	switch {
	case value != nil:
		b.values[key] = value
		if !found {
			b.keys = slices.Insert(b.keys, i, key)
		}
	case found:
		delete(b.values, key)
		b.keys = slices.Delete(b.keys, i, i+1)
	}
	return old
}

// Tx reads and writes the state during Update.
type Tx struct {
	data *data
	undo []write
}

type write struct {
	bucket, key string
	old         []byte
}

// Raw returns a value as stored, or nil. The caller must not modify it.
func (tx *Tx) Raw(bucket, key string) []byte { return tx.data.bucket(bucket).values[key] }

// Get returns a copy of a value, or nil.
func (tx *Tx) Get(bucket, key string) doc.Object { return doc.Decode(tx.Raw(bucket, key)) }

// Put stores a value.
func (tx *Tx) Put(bucket, key string, value doc.Object) {
	tx.undo = append(tx.undo, write{bucket, key, tx.data.set(bucket, key, doc.Encode(value))})
}

// Delete removes a value if it is there.
func (tx *Tx) Delete(bucket, key string) {
	if old := tx.data.set(bucket, key, nil); old != nil {
		tx.undo = append(tx.undo, write{bucket, key, old})
	}
}

// Keys returns the keys that start with prefix, in order.
func (tx *Tx) Keys(bucket, prefix string) []string {
	keys := tx.data.bucket(bucket).keys
	from, _ := slices.BinarySearch(keys, prefix)
	to := from
	for to < len(keys) && strings.HasPrefix(keys[to], prefix) {
		to++
	}
	return slices.Clone(keys[from:to])
}

// First returns the lowest key, or "".
func (tx *Tx) First(bucket string) string {
	if keys := tx.data.bucket(bucket).keys; len(keys) > 0 {
		return keys[0]
	}
	return ""
}

// Try runs fn and undoes its writes if it fails.
func (tx *Tx) Try(fn func() error) error {
	mark := len(tx.undo)
	err := fn()
	if err != nil {
		tx.rollBack(mark)
	}
	return err
}

// Rehearse runs fn and always undoes its writes.
func (tx *Tx) Rehearse(fn func() error) error {
	defer tx.rollBack(len(tx.undo))
	return fn()
}

func (tx *Tx) rollBack(mark int) {
	for _, w := range slices.Backward(tx.undo[mark:]) {
		tx.data.set(w.bucket, w.key, w.old)
	}
	tx.undo = tx.undo[:mark]
}
