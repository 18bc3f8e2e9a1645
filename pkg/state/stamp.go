package state

import (
	"io/fs"
	"os"
	"time"
)

// stamp tells, without reading a file, that it is as it was when it was last read.
//
// Identity, size and modification time are not enough by themselves: a file system
// reuses inodes, and gives the same time to all writes within one tick of its clock.
// So a stamp counts only once the file was read under it more than a tick after the
// stamp was first seen. Any later write has a later time. No two clocks are compared.
type stamp struct {
	info fs.FileInfo
	// firstSeen is a moment at which the file had the stamp already.
	firstSeen time.Time
	settled   bool
}

// The longest ticks of file systems with fractions of seconds and without, with a margin.
const (
	fineTick   = 50 * time.Millisecond
	coarseTick = 3 * time.Second
)

func (s stamp) matches(info fs.FileInfo) bool {
	return s.info != nil && os.SameFile(s.info, info) && s.info.Size() == info.Size() && s.info.ModTime().Equal(info.ModTime())
}

// provesUnchanged reports whether a file still has the content that was read under the stamp.
func (s stamp) provesUnchanged(info fs.FileInfo) bool { return s.settled && s.matches(info) }

// next returns the stamp for a read of a file that was opened after a moment.
func (s stamp) next(info fs.FileInfo, opened time.Time) stamp {
	if !s.matches(info) {
		return stamp{info: info, firstSeen: time.Now()}
	}
	tick := fineTick
	if info.ModTime().Nanosecond() == 0 {
		tick = coarseTick
	}
	s.settled = opened.Sub(s.firstSeen) > tick
	return s
}
