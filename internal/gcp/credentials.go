package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/credentials/impersonate"
	"cloud.google.com/go/auth/httptransport"
)

const loginFix = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a credentials file"

var scopes = []string{"https://www.googleapis.com/auth/cloud-platform"}

// The auth library reports a refused impersonation or token exchange as text only.
var exchangeRefusal = regexp.MustCompile(`(?s)status code (\d{3}): (.*)`)

// HTTPClient returns the authenticated client that New builds on, for other
// Google APIs. Of the endpoint, only its scheme matters here.
func HTTPClient(ctx context.Context, opts Options) (*http.Client, error) {
	plain, err := checkEndpoint(opts.Endpoint)
	if err != nil {
		return nil, err
	}
	base := opts.Transport
	if base == nil {
		base = newTransport()
	}
	if plain {
		return newHTTPClient(base, opts.BillingProject), nil
	}

	account := opts.ImpersonateServiceAccount
	if account != "" && (!strings.Contains(account, "@") || !segmentForm.MatchString(account)) {
		return nil, fmt.Errorf("cannot impersonate %q; give one service account's e-mail address, such as NAME@PROJECT.iam.gserviceaccount.com", account)
	}
	creds, err := credentials.DetectDefault(&credentials.DetectOptions{Scopes: scopes, Client: newHTTPClient(base, "")})
	if err != nil {
		return nil, fmt.Errorf("no usable Google Cloud credentials (%w); %s; to try gkeup without Google Cloud, add --sandbox DIR", err, loginFix)
	}
	ownProject, err := creds.QuotaProjectID(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the credentials' quota project: %w", err)
	}
	client := newHTTPClient(base, cmp.Or(opts.BillingProject, ownProject))
	if err := authorize(client, creds, "cannot get an access token", loginFix); err != nil {
		return nil, err
	}
	if account == "" {
		return client, nil
	}

	creds, err = impersonate.NewCredentials(&impersonate.CredentialsOptions{TargetPrincipal: account, Scopes: scopes, Credentials: creds, Client: client})
	if err != nil {
		return nil, fmt.Errorf("cannot impersonate %s: %w", account, err)
	}
	// The user's own quota project is not the account's, which may have no right to use it.
	client = newHTTPClient(base, opts.BillingProject)
	return client, authorize(client, creds, "cannot impersonate "+account, "grant yourself roles/iam.serviceAccountTokenCreator on that account")
}

// authorize makes client send the tokens of creds.
func authorize(client *http.Client, creds *auth.Credentials, problem, fix string) error {
	creds.TokenProvider = explainedTokens{creds.TokenProvider, problem, fix}
	return httptransport.AddAuthorizationMiddleware(client, creds)
}

// explainedTokens marks a refusal to give a token, so that it is told from a
// failure of the network and is not retried.
type explainedTokens struct {
	auth.TokenProvider
	problem, fix string
}

func (t explainedTokens) Token(ctx context.Context) (*auth.Token, error) {
	token, err := t.TokenProvider.Token(ctx)
	if err == nil {
		return token, nil
	}
	if source, ok := errors.AsType[*credentialError](err); ok {
		return nil, source
	}
	reason := err.Error()
	_, passing := errors.AsType[net.Error](err)
	if refusal, ok := errors.AsType[*auth.Error](err); ok && refusal.Response != nil {
		passing = refusal.Temporary()
	} else if match := exchangeRefusal.FindStringSubmatch(reason); match != nil {
		passing = match[1] == "429" || match[1] >= "500"
		reason = cmp.Or(parseErrorBody([]byte(match[2])).Message, reason)
	}
	if passing || ctx.Err() != nil {
		return nil, fmt.Errorf("%s: %w", t.problem, err)
	}
	return nil, &credentialError{fmt.Sprintf("%s: %s; %s", t.problem, strings.TrimSuffix(oneLine(reason), "."), t.fix), err}
}

// credentialError says that the request was not sent and that a repeat would fare no better.
type credentialError struct {
	text  string
	cause error
}

func (e *credentialError) Error() string { return e.text }
func (e *credentialError) Unwrap() error { return e.cause }
