package state

import (
	"bytes"
	"fmt"
	"io"
	"net/http"

	"github.com/gkeup/gkeup/internal/sizelimit"
)

// maxRecordSize also bounds each answer of Cloud Storage. The record of a cluster with ten pools takes some 6 kB.
const maxRecordSize = 32 * sizelimit.MiB

func oversizedRecord(place string, err error) error {
	return fmt.Errorf("record %s is %w; restore it, or remove it and gkeup forgets what that manager set", place, err)
}

// checkSize refuses to store what could not be read back.
func checkSize(data []byte) error {
	if err := maxRecordSize.Check(int64(len(data))); err != nil {
		return fmt.Errorf("it would be %w; divide the manifest among several managers", err)
	}
	return nil
}

// limitAnswers returns a client like the given one that fails on an oversized answer.
func limitAnswers(client *http.Client) *http.Client {
	limited := *client
	if limited.Transport == nil {
		limited.Transport = http.DefaultTransport
	}
	limited.Transport = limitedTransport{limited.Transport}
	return &limited
}

// limitedTransport reads each body itself. The generated client would drop
// an error in reading the body of a refusal, and the request would be repeated.
type limitedTransport struct{ base http.RoundTripper }

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.base.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := maxRecordSize.ReadBody(response)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
