// Package bucket is one Cloud Storage bucket in memory, with only the calls that
// the state store makes. It is cheap enough to leave out of a measurement.
package bucket

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Bucket serves the JSON API under any bucket name. Its zero value is an empty
// bucket. It is safe for concurrent use and starts no goroutines.
type Bucket struct {
	// Changed, if set, is called with each write before that is answered.
	// The data is nil for a deletion. It must not call the bucket.
	Changed func(name string, data []byte)

	mu         sync.Mutex
	objects    map[string]object
	generation int64
}

type object struct {
	data       []byte
	generation int64
}

type metadata struct {
	Name       string `json:"name"`
	Generation int64  `json:"generation,string"`
}

// ServeHTTP answers a download, a list, a multipart upload or a deletion.
func (b *Bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, name, named := strings.Cut(r.URL.Path, "/o/")
	query := r.URL.Query()
	switch {
	case r.Method == http.MethodGet && named && query.Get("alt") == "media":
		b.download(w, name, query.Get("ifGenerationNotMatch"))
	case r.Method == http.MethodGet && !named:
		b.list(w, query.Get("prefix"))
	case r.Method == http.MethodPost && query.Get("uploadType") == "multipart":
		b.upload(w, r, query.Get("ifGenerationMatch"))
	case r.Method == http.MethodDelete && named:
		b.delete(w, name, query.Get("ifGenerationMatch"))
	default:
		refuse(w, http.StatusMethodNotAllowed)
	}
}

func (b *Bucket) download(w http.ResponseWriter, name, known string) {
	b.mu.Lock()
	o, found := b.objects[name]
	b.mu.Unlock()
	if !found {
		refuse(w, http.StatusNotFound)
		return
	}
	if known == strconv.FormatInt(o.generation, 10) {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	w.Header().Set("X-Goog-Generation", strconv.FormatInt(o.generation, 10))
	_, _ = w.Write(o.data) // It fails only if the client has left.
}

func (b *Bucket) list(w http.ResponseWriter, prefix string) {
	var items []metadata
	b.mu.Lock()
	for name, o := range b.objects {
		if strings.HasPrefix(name, prefix) {
			items = append(items, metadata{name, o.generation})
		}
	}
	b.mu.Unlock()
	slices.SortFunc(items, func(x, y metadata) int { return strings.Compare(x.Name, y.Name) })
	answer(w, http.StatusOK, map[string]any{"items": items})
}

func (b *Bucket) upload(w http.ResponseWriter, r *http.Request, precondition string) {
	name, data, err := readUpload(r)
	if err != nil {
		refuse(w, http.StatusBadRequest)
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.objects[name].meets(precondition) {
		refuse(w, http.StatusPreconditionFailed)
		return
	}
	if b.objects == nil {
		b.objects = map[string]object{}
	}
	b.generation++
	b.objects[name] = object{data, b.generation}
	if b.Changed != nil {
		b.Changed(name, data)
	}
	answer(w, http.StatusOK, metadata{name, b.generation})
}

func (b *Bucket) delete(w http.ResponseWriter, name, precondition string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch o, found := b.objects[name]; {
	case !found:
		refuse(w, http.StatusNotFound)
	case !o.meets(precondition):
		refuse(w, http.StatusPreconditionFailed)
	default:
		delete(b.objects, name)
		if b.Changed != nil {
			b.Changed(name, nil)
		}
		w.WriteHeader(http.StatusNoContent)
	}
}

// meets checks ifGenerationMatch, to which a missing object has the generation 0.
func (o object) meets(precondition string) bool {
	return precondition == "" || precondition == strconv.FormatInt(o.generation, 10)
}

// readUpload takes the name from the first part of a request and the data from the second.
func readUpload(r *http.Request) (name string, data []byte, err error) {
	_, parameters, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if err != nil {
		return "", nil, err
	}
	parts := multipart.NewReader(r.Body, parameters["boundary"])
	part, err := parts.NextPart()
	if err != nil {
		return "", nil, err
	}
	var described metadata
	if err := json.NewDecoder(part).Decode(&described); err != nil {
		return "", nil, err
	}
	if described.Name == "" {
		return "", nil, errors.New("the object has no name")
	}
	if part, err = parts.NextPart(); err != nil {
		return "", nil, err
	}
	data, err = io.ReadAll(part)
	return described.Name, data, err
}

func refuse(w http.ResponseWriter, code int) {
	answer(w, code, map[string]any{"error": map[string]any{"code": code, "message": http.StatusText(code)}})
}

func answer(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has left.
}
