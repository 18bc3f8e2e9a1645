package claims

import (
	"fmt"

	"github.com/gkeup/gkeup/pkg/state"
)

// A newer gkeup's record may restrict its resources in a way that this one cannot see. So what it
// shows counts as a reason to keep something, and what it does not show is no reason to change it.

// understand returns an error if a record of a listing holds anything that this gkeup does not know.
func (v *Records) understand(l *listing, record *state.Record) error {
	err := l.newer[record.Metadata.Key]
	if err == nil {
		err = v.cache.run.CheckSpec(record)
	}
	if err != nil {
		return fmt.Errorf("manager %s has a say in it: %w", Holder{Key: record.Metadata.Key}.Who(v.key), err)
	}
	return nil
}

// CheckUnderstood returns an error if a record that a newer gkeup wrote holds a resource.
func (v *Records) CheckUnderstood(kind, id string) error {
	holders, err := v.Others(kind, id)
	if err != nil || len(holders) == 0 {
		return err
	}
	l, _ := v.listing(kind) // Others has read it.
	for _, holder := range holders {
		if err := v.understand(l, holder.record); err != nil {
			return err
		}
	}
	return nil
}

// CheckClusterUnderstood returns an error if a newer gkeup wrote another manager's record of the live cluster.
func (v *Records) CheckClusterUnderstood() error {
	if v == nil {
		return nil
	}
	l, err := v.siblings()
	if err != nil {
		return err
	}
	for _, record := range l.records {
		if record.Metadata.Key == v.key {
			continue
		}
		unknown := v.understand(l, record)
		if unknown == nil {
			continue
		}
		if current, err := v.current(record); err != nil {
			return err
		} else if current {
			return unknown
		}
	}
	return nil
}
