package gcp

import (
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/klog/v2"

	"github.com/gkeup/gkeup/pkg/tree"
)

const robot = "robot@p.iam.gserviceaccount.com"

var (
	userToken  = reply(200, `{"access_token":"user-token","token_type":"Bearer","expires_in":3600}`)
	robotToken = reply(200, `{"accessToken":"robot-token","expireTime":"2999-01-01T00:00:00Z"}`)
)

// useCredentials points the lookup at a file, which is missing if it has no
// content. With the variable set, the lookup never goes on to a metadata server.
func useCredentials(t *testing.T, content string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "credentials.json")
	if content != "" {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "")
}

func echoHeaders(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, `{"token":%q,"billing":%q}`, r.Header.Get("Authorization"), r.Header.Get("X-Goog-User-Project"))
}

// signedIn adds to opts a user's credentials and one loopback server for
// tokens, impersonation and the APIs. The auth library has the hosts of the
// first two built in, so the transport sends everything to that server.
func signedIn(t *testing.T, opts Options, tokens, impersonation http.HandlerFunc) Options {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle("POST /token", tokens)
	mux.HandleFunc("POST /v1/projects/-/serviceAccounts/"+robot+":generateAccessToken", func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer user-token" {
			t.Errorf("impersonated with %q", got)
		}
		impersonation(w, r)
	})
	mux.HandleFunc("/", echoHeaders)
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	useCredentials(t, `{"type":"authorized_user","client_id":"i","client_secret":"s","refresh_token":"refresh-secret","quota_project_id":"mine","token_uri":"`+server.URL+`/token"}`)
	opts.Endpoint = server.URL
	opts.Transport = roundTripFunc(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.URL.Host = server.Listener.Addr().String()
		return server.Client().Transport.RoundTrip(r)
	})
	return opts
}

func TestRequestsCarryTheTokenAndTheBillingProject(t *testing.T) {
	for _, test := range []struct {
		opts           Options
		token, billing string
	}{
		{Options{}, "Bearer user-token", "mine"},
		{Options{BillingProject: "payer"}, "Bearer user-token", "payer"},
		{Options{ImpersonateServiceAccount: robot}, "Bearer robot-token", ""},
		{Options{ImpersonateServiceAccount: robot, BillingProject: "payer"}, "Bearer robot-token", "payer"},
	} {
		var tokens atomic.Int32
		c := newClient(t, signedIn(t, test.opts, inTurn(&tokens, userToken), robotToken))
		if tokens.Load() != 0 {
			t.Error("New fetched a token")
		}
		for _, call := range []Call{getCluster, {Method: "serviceAccounts.get", Name: accountID}} {
			if got, err := c.Read(t.Context(), call); err != nil || got["token"] != test.token || got["billing"] != test.billing {
				t.Errorf("with %+v, sent %v (%v)", test.opts, got, err)
			}
		}
		if got := tokens.Load(); got != 1 {
			t.Errorf("fetched %d tokens for two reads", got)
		}
	}
}

func TestPlainHTTPNeitherNeedsNorSendsCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(echoHeaders))
	defer server.Close()
	useCredentials(t, "")
	got, err := newClient(t, Options{Endpoint: server.URL, ImpersonateServiceAccount: robot}).Read(t.Context(), getCluster)
	if err != nil || got["token"] != "" {
		t.Errorf("sent %v (%v)", got, err)
	}
}

func TestUnusableCredentialsSayHowToSignIn(t *testing.T) {
	for _, content := range []string{"", "not JSON"} {
		useCredentials(t, content)
		_, err := New(t.Context(), AllCollections, Options{Endpoint: "https://127.0.0.1"})
		wantError(t, err, Permanent, "gcloud auth application-default login", "--sandbox")
	}
	_, err := New(t.Context(), AllCollections, Options{Endpoint: "https://127.0.0.1", ImpersonateServiceAccount: "robot"})
	wantError(t, err, Permanent, "e-mail address")
}

func TestARefusedTokenFailsAtOnce(t *testing.T) {
	var count atomic.Int32
	revoked := inTurn(&count, reply(400, `{"error":"invalid_grant","error_description":"Token has been revoked."}`))
	denied := inTurn(&count, refuse(403, "PERMISSION_DENIED", "Denied."))
	for _, test := range []struct {
		account string
		tokens  http.HandlerFunc
		want    string
	}{
		{"", revoked, `revoked."; ` + loginFix},
		{robot, revoked, `revoked."; ` + loginFix},
		{robot, userToken, "cannot impersonate " + robot + ": Denied; grant yourself roles/iam.serviceAccountTokenCreator on that account"},
	} {
		count.Store(0)
		_, err := newClient(t, signedIn(t, Options{ImpersonateServiceAccount: test.account}, test.tokens, denied)).Read(t.Context(), getCluster)
		if wantError(t, err, Permanent); !strings.HasSuffix(err.Error(), test.want) || count.Load() != 1 {
			t.Errorf("after %d refusals: %v\nwant the ending %q", count.Load(), err, test.want)
		}
	}
}

func TestTokenServersThatStumbleAreRetried(t *testing.T) {
	var tokens, impersonations atomic.Int32
	down := refuse(503, "UNAVAILABLE", "x")
	opts := signedIn(t, Options{ImpersonateServiceAccount: robot}, inTurn(&tokens, hangUp, down, userToken), inTurn(&impersonations, down, robotToken))
	if got, err := newClient(t, opts).Read(t.Context(), getCluster); err != nil || got["token"] != "Bearer robot-token" {
		t.Errorf("sent %v (%v)", got, err)
	}
}

func TestTheLogHasRequestsButNoBodiesOrTokens(t *testing.T) {
	defer klog.CaptureState().Restore()
	flags := flag.NewFlagSet("", flag.PanicOnError)
	klog.InitFlags(flags)
	if err := flags.Parse([]string{"-v=10", "-logtostderr=false"}); err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	klog.SetOutput(&log)

	c := newClient(t, signedIn(t, Options{}, userToken, nil))
	if _, err := c.Write(t.Context(), Call{Method: "serviceAccounts.patch", Name: accountID, Body: tree.Tree{"a": "body-secret"}}); err != nil {
		t.Fatal(err)
	}
	klog.Flush()
	if got := log.String(); !strings.Contains(got, "PATCH") || !strings.Contains(got, ": 200") || strings.Contains(got, "secret") || strings.Contains(got, "user-token") {
		t.Errorf("the log is:\n%s", got)
	}
}
