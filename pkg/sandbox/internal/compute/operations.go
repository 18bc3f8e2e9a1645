package compute

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gkeup/gkeup/pkg/sandbox/internal/doc"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/rest"
)

// Service is the name under which operations are scheduled.
const Service = "compute"

const (
	operations = "operations"
	busy       = "compute/busy"     // by resource: the write that is under way
	requests   = "compute/requests" // by project and requestId: its operation

	longestWait = 2 * time.Minute
)

var isUUID = rest.Pattern(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)

// errorCodes gives the code inside an operation for each reason of an HTTP error.
var errorCodes = map[string]string{
	invalid.Reason:  "INVALID_FIELD_VALUE",
	notReady.Reason: "RESOURCE_NOT_READY",
	inUse.Reason:    "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE",
	notFound.Reason: "RESOURCE_NOT_FOUND",
	stale.Reason:    "CONDITION_NOT_MET",
}

// earlierOperation returns the operation of an earlier call with the same requestId.
func earlierOperation(c *rest.Call) (reply rest.Reply, found bool, err error) {
	id := c.Query.Get("requestId")
	if id == "" {
		return reply, false, nil
	}
	if !isUUID(id) || strings.Trim(id, "0-") == "" {
		return reply, false, invalid.Errorf("Invalid value for field 'requestId': '%s'. Must be a UUID other than zero.", id)
	}
	op := at(c.Get(requests, c.Project+" "+id).String("operation"))
	return rest.Raw(c.Raw(op.bucket(), op.path())), op.name != "", nil
}

func startOperation(c *rest.Call, t target, verb string, body doc.Object) rest.Reply {
	id := c.NewID()
	r, _ := load(c.Cloud, t) // write has found it
	o := target{t.project, t.scope, operations, fmt.Sprintf("operation-%d-%s-%s", c.Now.UnixMilli(), id[:13], id[13:21])}
	op := doc.Object{
		"kind": "compute#operation", "name": o.name, "id": rest.Decimal(id), "selfLink": o.link(),
		"operationType": verb, "status": "RUNNING", "progress": 0,
		"targetLink": t.link(), "targetId": view(c.Cloud, t, r).String("id"),
		"insertTime": c.Timestamp(), "startTime": c.Timestamp(),
	}
	o.setScope(op)
	if requestID := c.Query.Get("requestId"); requestID != "" {
		op["clientOperationId"] = requestID
		c.Put(requests, c.Project+" "+requestID, doc.Object{"operation": o.path()})
	}
	c.Put(o.bucket(), o.path(), op)
	c.Put(busy, t.path(), doc.Object{"verb": verb, "body": body, "end": c.Now.Add(c.OperationTime).Format(time.RFC3339Nano)})
	c.Schedule(c.OperationTime, Service, o.path())
	return rest.OK(op)
}

// Finish makes the change of an operation that is due.
func Finish(c rest.Cloud, path string) {
	o := at(path)
	op := c.Get(o.bucket(), path)
	if op == nil {
		return
	}
	t := at(op.String("targetLink"))
	job := c.Get(busy, t.path())
	c.Delete(busy, t.path())
	if verb := job.String("verb"); verb != "insert" {
		if err := c.Try(func() error { return change(c, t, verb, job.Object("body")) }); err != nil {
			e := rest.AsError(err)
			op.Append("error.errors", doc.Object{"code": errorCodes[e.Reason], "message": e.Message})
			op["httpErrorStatusCode"], op["httpErrorMessage"] = e.Code, strings.ToUpper(http.StatusText(e.Code))
		}
	}
	op["status"], op["progress"], op["endTime"] = "DONE", 100, c.Timestamp()
	c.Put(o.bucket(), path, op)
}

func serveOperation(c *rest.Call, o target, method string) (rest.Reply, error) {
	if method != "GET" && method != "POST wait" {
		return rest.Reply{}, c.Unknown()
	}
	op, err := load(c.Cloud, o)
	reply := rest.OK(op)
	if method == "POST wait" && op.String("status") == "RUNNING" {
		end, _ := time.Parse(time.RFC3339Nano, c.Get(busy, Path(op.String("targetLink"))).String("end"))
		if !c.Unlucky { // wait may return early
			reply.AskAgain = min(end.Sub(c.Now), longestWait)
		}
	}
	return reply, err
}
