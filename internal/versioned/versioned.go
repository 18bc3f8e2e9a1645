// Package versioned reads and writes the JSON of gkeup's stored formats. It
// reads strictly, because a field that was skipped would be lost at the next
// write, or would be a safeguard that an apply ignores.
package versioned

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Encode returns v as JSON that a person can read.
func Encode(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "\t")
	err := encoder.Encode(v)
	return out.Bytes(), err
}

// Decode reads exactly one JSON value into v and refuses fields that v lacks.
// Like encoding/json, it fills in what it can of well-formed JSON even when it
// returns an error, so a caller can find the version of a format it does not know.
func Decode(data []byte, v any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(v); {
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is cut short")
	case err != nil:
		return err
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return errors.New("it has text after its end")
	}
	return nil
}

// Newer returns the error for a file whose format version is above the known one.
func Newer(file string, version, known int) error {
	return fmt.Errorf("%s has format version %d, and this gkeup reads up to %d: upgrade gkeup", file, version, known)
}
