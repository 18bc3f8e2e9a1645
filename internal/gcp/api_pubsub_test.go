package gcp

import (
	"net/http"
	"net/http/httptest"
	"path"
	"sync/atomic"
	"testing"

	"google.golang.org/api/pubsub/v1"
)

func TestPubSubAnswersAtOnceAndListsUnderTheCollectionsName(t *testing.T) {
	const id = "projects/p/snapshots/s"
	snapshots := &Collection{Resource: "projects.snapshots", Form: "projects/PROJECT/snapshots/NAME", Calls: PubSub.Calls(func(s *pubsub.Service) Verbs {
		return Verbs{
			"create": func(r *Request) error { return Do(r, s.Projects.Snapshots.Create(r.Name, nil)) },
			"list":   func(r *Request) error { return Page(r, s.Projects.Snapshots.List(r.Parent)) },
		}
	})}
	var requests atomic.Int32
	server := httptest.NewServer(inTurn(&requests,
		reply(http.StatusOK, `{"name":"`+id+`"}`),
		reply(http.StatusOK, `{"snapshots":[{"name":"`+id+`"}]}`),
		refuse(http.StatusForbidden, "PERMISSION_DENIED", "Permission 'pubsub.snapshots.create' denied."),
	))
	defer server.Close()
	c, err := New(t.Context(), []*Collection{snapshots}, Options{Endpoint: server.URL})
	if err != nil {
		t.Fatal(err)
	}

	create := Call{Method: "snapshots.create", Name: id}
	if op, err := writeAndWait(t, c, create, nil); err != nil || op.Result["name"] != id {
		t.Errorf("the write gave %+v, %v", op, err)
	}
	if items, _, err := c.List(t.Context(), Call{Method: "snapshots.list", Name: path.Dir(id)}); err != nil || len(items) != 1 {
		t.Errorf("the list gave %v, %v", items, err)
	}
	_, err = c.Write(t.Context(), create)
	wantError(t, err, Forbidden, "pubsub.snapshots.create, which is in roles/pubsub.editor")
}
