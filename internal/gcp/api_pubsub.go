package gcp

import "google.golang.org/api/pubsub/v1"

// PubSub is the Pub/Sub API.
var PubSub = &Service[pubsub.Service]{
	API: API{
		Name:                "pubsub",
		Reference:           "https://cloud.google.com/pubsub/docs/reference/rest/v1/",
		OmitsFirstEnumValue: true,

		host: "pubsub.googleapis.com", basePath: "/",
		// These figures are cautious ones of our own.
		burst: 300, perSecond: 5,

		answer:   answerWithResult,
		itemsKey: keyedByCollection,
		busy:     never,
		stale:    never,
		roles: []role{
			{"pubsub.", ".get", "pubsub.viewer"},
			{"pubsub.", ".list", "pubsub.viewer"},
			{"pubsub.", "IamPolicy", "pubsub.admin"},
			{"pubsub.", "", "pubsub.editor"},
		},
	},
	connect: pubsub.NewService,
}
