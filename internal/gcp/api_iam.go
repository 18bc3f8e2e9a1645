package gcp

import (
	"google.golang.org/api/iam/v1"

	"github.com/gkeup/gkeup/pkg/tree"
)

// IAM is the API of service accounts.
var IAM = &Service[iam.Service]{
	API: API{
		Name:                "iam",
		Reference:           "https://cloud.google.com/iam/docs/reference/rest/v1/",
		OmitsFirstEnumValue: true,

		host: "iam.googleapis.com", basePath: "/",
		// The quota varies by project and method, so these figures are cautious ones of our own.
		burst: 300, perSecond: 5,

		answer:   answerWithAccount,
		itemsKey: keyedBy("accounts"),
		busy:     never,
		stale:    never,
		roles: []role{
			{"iam.", ".actAs", "iam.serviceAccountUser"},
			{"iam.", ".get", "iam.serviceAccountViewer"},
			{"iam.", ".list", "iam.serviceAccountViewer"},
			{"iam.", "", "iam.serviceAccountAdmin"},
		},
	},
	connect: iam.NewService,
}

func answerWithAccount(op *Operation, body []byte) error {
	err := answerWithResult(op, body)
	op.TargetID = tree.As[string](op.Result, "uniqueId")
	return err
}
