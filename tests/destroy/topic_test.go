package destroy_test

import (
	"net/http"
	"testing"

	"github.com/gkeup/gkeup/pkg/tree"
)

const (
	topic  = project + "/topics/events"
	events = "topics: [{name: events}]"
)

func TestATopicThatWeDidNotCreateStays(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(c cloud){
		"adopted": func(c cloud) {
			c.Do(http.MethodPut, topic, "{}")
			c.Apply(manifest(web, events))
		},
		"made again": func(c cloud) {
			c.Apply(manifest(web, events))
			c.Do(http.MethodDelete, topic, nil)
			c.Do(http.MethodPut, topic, "{}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			prepare(c)
			c.Apply(manifest(web), prune).Want(0, "kept")
			c.wantThere(topic)
		})
	}
}

func TestATopicKeepsItsSignatureUnderExclusiveLabels(t *testing.T) {
	c := start(t)
	for _, team := range []string{"a", "b"} {
		c.Apply(manifest(web, "topics: [{name: events, exclusive: [labels], labels: {team: "+team+"}}]"))
	}
	same(t, "the number of labels", len(tree.As[tree.Tree](c.Get(topic), "labels")), 2)
	c.Update(manifest(web, "topics: [{name: events, labels: {gkeup-created: x}}]")).Want(1, "sets this label itself")
	c.delete(manifest(web, events))
	c.wantGone(topic)
}

func TestATopicThatAClusterNotifiesIsNotPruned(t *testing.T) {
	c := start(t)
	notifying := manifestOf("guest", web, "cluster: {notificationConfig: {pubsub: {enabled: true, topic: projects/demo-project/topics/events}}}")
	c.Apply(manifest(web, events))
	c.Apply(notifying)
	c.Update(manifest(web), yes, prune).Want(1, "guest")
	c.wantThere(topic)

	c.delete(notifying)
	c.Apply(manifest(web), prune)
	c.wantGone(topic)
}

func TestTheValuesThatClearATopicsFieldsAlsoCreateIt(t *testing.T) {
	c := start(t)
	with := func(fields string) string { return manifest(web, "topics: [{name: events, "+fields+"}]") }
	c.Apply(with(`schemaSettings: {schema: ""}, messageStoragePolicy: {allowedPersistenceRegions: []}`))
	c.Update(with(`schemaSettings: {schema: "", encoding: JSON}`)).Want(1, "only with a schema")
	c.Update(with("messageStoragePolicy: {allowedPersistenceRegions: [], enforceInTransit: true}")).Want(1, "only with allowedPersistenceRegions")
}

func TestATopicHasOneSourceAtATime(t *testing.T) {
	c := start(t)
	for _, source := range []string{"cloudStorage: {bucket: b}", "awsKinesis: {streamArn: a}"} {
		c.Apply(manifest(web, "topics: [{name: events, ingestionDataSourceSettings: {"+source+"}}]"))
	}
	same(t, "the number of sources", len(tree.As[tree.Tree](c.Get(topic), "ingestionDataSourceSettings")), 1)
}
