package sandbox_test

import (
	"testing"

	"github.com/gkeup/gkeup/pkg/sandbox"
)

const (
	topics = project + "/topics"
	topic  = topics + "/events"
)

func TestTopicIsCreatedListedAndDeleted(t *testing.T) {
	c := open(t, sandbox.Options{})
	c.refused("GET", topic, "", 404, "NOT_FOUND")
	c.refused("POST", topics, `{"name":"events"}`, 405, "does not emulate")
	c.refused("PUT", topics+"/google", "", 400, "Invalid resource name")
	c.refused("PUT", topic, `{"retention":"600s"}`, 400, "Unknown name")
	c.refused("PUT", topic, `{"messageRetentionDuration":"599s"}`, 400, "10 minutes")
	c.refused("PUT", topic, `{"messageStoragePolicy":{}}`, 400, "at least one region")
	c.refused("PUT", topic, `{"labels":{"Team":"a"}}`, 400, "Invalid resource label")

	c.do("PUT", topic, `{"labels":{"team":"a"},"tags":{"123/env":"prod"}}`)
	c.refused("PUT", topic, "", 409, "ALREADY_EXISTS")
	if got, want := encode(c.get(topic)), `{"labels":{"team":"a"},"name":"projects/demo-project/topics/events"}`; got != want {
		t.Errorf("the topic is %s, want %s", got, want)
	}

	c.do("PUT", topics+"/alerts", "")
	c.do("PUT", "/v1/projects/other-project/topics/audit", "")
	first := c.get(topics + "?pageSize=1")
	c.expect(first, "topics", `[{"name":"projects/demo-project/topics/alerts"}]`)
	c.expect(c.get(topics+"?pageSize=1&pageToken="+first.String("nextPageToken")), "nextPageToken", "null")

	c.do("DELETE", topic, "")
	c.refused("DELETE", topic, "", 404, "NOT_FOUND")
}

func TestTopicPatchFollowsItsMask(t *testing.T) {
	c := open(t, sandbox.Options{})
	c.do("PUT", topic, `{"labels":{"team":"a"},"messageRetentionDuration":"600s"}`)
	c.refused("PATCH", topic, `{"topic":{"labels":{}}}`, 400, "must be specified")
	for _, mask := range []string{"tags", "name", "state", "labels,nothing"} {
		c.refused("PATCH", topic, `{"topic":{},"updateMask":"`+mask+`"}`, 400, "Invalid updateMask")
	}

	patched := c.do("PATCH", topic, `{"topic":{"labels":{"tier":"b"},"messageRetentionDuration":"700s"},"updateMask":"labels"}`)
	c.expect(patched, "labels", `{"tier":"b"}`)
	c.expect(patched, "messageRetentionDuration", `"600s"`)

	c.do("PATCH", topic+"?updateMask=messageRetentionDuration", `{"topic":{}}`)
	c.expect(c.get(topic), "messageRetentionDuration", "null")
	c.expect(c.get(topic), "labels", `{"tier":"b"}`)
}
