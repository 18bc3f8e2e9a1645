// Package sizelimit reads files and HTTP answers up to a limit, so that a wrong
// or endless input is refused before it has used up the memory.
package sizelimit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
)

// MiB is the unit of limits.
const MiB Limit = 1 << 20

// Limit is the largest size that is accepted, in bytes.
type Limit int64

// Error says that an input is over its limit. The caller adds which input, and what to do.
type Error struct{ Limit Limit }

func (e *Error) Error() string { return fmt.Sprintf("larger than the limit of %d MiB", e.Limit/MiB) }

// Exceeded reports whether err is or wraps an *Error.
func Exceeded(err error) bool {
	_, exceeded := errors.AsType[*Error](err)
	return exceeded
}

// Check returns an *Error if size is over the limit.
func (l Limit) Check(size int64) error {
	if size > int64(l) {
		return &Error{l}
	}
	return nil
}

// Read returns all of r. It reads one byte past the limit at most, and nothing if the
// announced size is over it. That size is not trusted, and may be zero or negative if unknown.
func (l Limit) Read(r io.Reader, announced int64) ([]byte, error) {
	if err := l.Check(announced); err != nil {
		return nil, err
	}
	// The parts are joined at the end. A buffer that grew by copying would take several times the limit.
	var parts [][]byte
	var total int64
	part := make([]byte, 0, max(announced, bytes.MinRead)+1)
	r = io.LimitReader(r, int64(l)+1)
	for {
		n, err := r.Read(part[len(part):cap(part)])
		part = part[:len(part)+n]
		total += int64(n)
		switch {
		case total > int64(l):
			return nil, &Error{l}
		case errors.Is(err, io.EOF) && parts == nil:
			return part, nil
		case errors.Is(err, io.EOF):
			return bytes.Join(append(parts, part), nil), nil
		case err != nil:
			return nil, err
		case len(part) == cap(part):
			parts = append(parts, part)
			part = make([]byte, 0, min(total, int64(MiB)))
		}
	}
}

// ReadFile is Read for a file, which may be a pipe or a device.
func (l Limit) ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return l.Read(file, info.Size())
}

// ReadBody is Read for an answer's body, which it closes. net/http has
// undone any compression by then, so the limit is on the expanded size.
func (l Limit) ReadBody(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	return l.Read(response.Body, response.ContentLength)
}
