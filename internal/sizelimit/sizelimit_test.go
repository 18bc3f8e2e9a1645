package sizelimit

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// endless counts the bytes that it has given.
type endless struct{ given int64 }

func (e *endless) Read(p []byte) (int, error) {
	e.given += int64(len(p))
	return len(p), nil
}

func TestAnInputUpToTheLimitIsReadWhole(t *testing.T) {
	const limit = 3 * MiB
	for _, size := range []int64{0, 1, 513, int64(limit) - 1, int64(limit)} {
		want := make([]byte, size)
		rand.Read(want)
		for _, announced := range []int64{-1, 0, size / 2, size, int64(limit)} {
			got, err := limit.Read(iotest.DataErrReader(bytes.NewReader(want)), announced)
			if err != nil || !bytes.Equal(got, want) {
				t.Errorf("%d bytes, announced as %d: got %d bytes, %v", size, announced, len(got), err)
			}
		}
	}
}

func TestReadingStopsAtTheLimit(t *testing.T) {
	for announced, want := range map[int64]int64{-1: int64(MiB) + 1, 10: int64(MiB) + 1, int64(MiB) + 1: 0} {
		input := &endless{}
		_, err := MiB.Read(input, announced)
		if !Exceeded(err) || !strings.Contains(err.Error(), "limit of 1 MiB") {
			t.Errorf("announced as %d: got %v", announced, err)
		}
		if input.given != want {
			t.Errorf("announced as %d: read %d bytes, want %d", announced, input.given, want)
		}
	}
}

func TestAnInputThatIsCutShortIsAnError(t *testing.T) {
	_, err := MiB.Read(io.MultiReader(strings.NewReader("{"), iotest.ErrReader(io.ErrUnexpectedEOF)), 100)
	if !errors.Is(err, io.ErrUnexpectedEOF) || Exceeded(err) {
		t.Errorf("got %v", err)
	}
}
