package gcp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"
	"google.golang.org/genproto/googleapis/rpc/code"
)

// This file reads what GKE and Compute say of an operation.

// update takes in the server's latest account of the operation.
func (op *Operation) update(body []byte) error {
	if op.api == gkeAPI {
		var wire container.Operation
		if err := decodeObject(body, &wire); err != nil {
			return err
		}
		op.fromGKE(&wire)
	} else {
		var wire compute.Operation
		if err := decodeObject(body, &wire); err != nil {
			return err
		}
		op.fromCompute(&wire)
	}
	if op.Name == "" {
		return errors.New("the answer names no operation")
	}
	return nil
}

// identify sets what both APIs say alike. Their links may hold the project's
// number, and GKE's have /zones/ for a zonal cluster, so the project and the
// operation's own path come from the call instead.
func (op *Operation) identify(name, kind, status, targetLink string) {
	op.Name, op.Type, op.Done = name, kind, status == "DONE"
	origin := strings.Split(op.origin.Name, "/")

	scope, method := origin[:4], "operations.get"
	switch origin[2] {
	case "global":
		scope, method = origin[:3], "globalOperations.wait"
	case "regions":
		method = "regionOperations.wait"
	case "zones":
		method = "zoneOperations.wait"
	}
	op.poll = Call{Method: method, Name: strings.Join(scope, "/") + "/operations/" + name}

	_, link, _ := strings.Cut("/"+targetLink, "/projects/")
	if target := strings.Split(link, "/"); len(target) > 2 {
		target[0] = origin[1]
		if op.api == gkeAPI {
			target[1] = "locations"
		}
		op.Target = "projects/" + strings.Join(target, "/")
	}
}

// warnings are the conditions that a working cluster may have for months, whatever becomes of an operation.
var warnings = []string{"CA_EXPIRING", "NODE_SERVICE_ACCOUNT_MISSING_PERMISSIONS"}

func (op *Operation) fromGKE(wire *container.Operation) {
	op.identify(wire.Name, wire.OperationType, wire.Status, wire.TargetLink)
	op.Progress = cmp.Or(nodeProgress(wire.Progress), oneLine(wire.Detail))
	if !op.Done {
		return
	}
	// The deprecated fields may be all that tells of a failure.
	var f fault
	if wire.Error != nil && wire.Error.Code != 0 {
		f.Status = code.Code(wire.Error.Code).String()
	}
	if wire.Error != nil {
		f.add(wire.Error.Message)
	}
	f.add(wire.StatusMessage)
	for _, condition := range slices.Concat(wire.ClusterConditions, wire.NodepoolConditions) {
		if condition != nil && condition.CanonicalCode != "OK" && !slices.Contains(warnings, condition.Code) {
			f.Status = cmp.Or(f.Status, condition.CanonicalCode)
			f.add(cmp.Or(condition.Message, condition.Code))
		}
	}
	if f.Status != "" || f.Message != "" {
		op.fail(f)
	}
}

func (op *Operation) fromCompute(wire *compute.Operation) {
	op.identify(wire.Name, wire.OperationType, wire.Status, wire.TargetLink)
	if wire.TargetId != 0 {
		op.TargetID = strconv.FormatUint(wire.TargetId, 10)
	}
	if wire.Progress > 0 {
		op.Progress = fmt.Sprintf("%d%%", wire.Progress)
	}
	if !op.Done {
		return
	}
	f := fault{Code: int(wire.HttpErrorStatusCode)}
	if wire.Error != nil {
		for _, e := range wire.Error.Errors {
			if e != nil {
				f.reasons = append(f.reasons, e.Code)
				f.add(cmp.Or(e.Message, e.Code))
			}
		}
	}
	if len(f.reasons) > 0 || f.Code >= 400 {
		f.Message = cmp.Or(f.Message, wire.HttpErrorMessage)
		op.fail(f)
	}
}

func (op *Operation) fail(f fault) {
	f.operation = op.Name
	op.failure = f.toError(op.origin, op.api)
}

// nodeProgress finds a count of nodes in GKE's metrics or in those of a stage.
func nodeProgress(p *container.OperationProgress) string {
	if p == nil {
		return ""
	}
	metrics := map[string]int64{}
	for _, m := range p.Metrics {
		if m != nil {
			metrics[strings.ReplaceAll(strings.ToUpper(m.Name), " ", "_")] = m.IntValue
		}
	}
	if total := metrics["NODES_TOTAL"]; total > 0 {
		return fmt.Sprintf("%d of %d nodes", max(metrics["NODES_DONE"], metrics["NODES_COMPLETE"]), total)
	}
	for _, stage := range p.Stages {
		if text := nodeProgress(stage); text != "" && stage.Status != "DONE" {
			return text
		}
	}
	return ""
}
