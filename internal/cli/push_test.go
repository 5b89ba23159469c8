package cli

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/testkit"
)

func TestPushStatusAndStreams(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, testkit.Code, 0x10, "hot")
	r.Hit(2, testkit.PID, testkit.Code)
	path := r.Save()
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/v1development/profiles" {
			http.Error(w, "unknown key "+request.Header.Get("X-Key"), http.StatusUnauthorized)
		}
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
	t.Setenv("OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT", "")
	t.Setenv("OTEL_EXPORTER_OTLP_PROFILES_TIMEOUT", "120000")
	t.Setenv("OTEL_EXPORTER_OTLP_PROFILES_HEADERS", "x-key=hunter2")
	for flags, want := range map[string]struct {
		status int
		says   string
	}{
		"--otlp URL": {
			0, "Sent 1 sample of cpu-clock to " + collector.URL + "/v1development/profiles in 1 request",
		},
		"--otlp URL/other":                 {1, "401 Unauthorized: unknown key [hidden]"},
		"--otlp URL --max-request-size 10": {1, "raise --max-request-size"},
		"--otlp URL --max-request-size 0":  {2, "above 0"},
		"--otlp collector":                 {2, "http or https URL"},
		"":                                 {2, "give --otlp URL"},
	} {
		var stdout, stderr bytes.Buffer
		status := Main(append([]string{"push", path},
			strings.Fields(strings.ReplaceAll(flags, "URL", collector.URL))...), nil, &stdout, &stderr)
		said, silent := &stdout, &stderr
		if want.status != 0 {
			said, silent = silent, said
		}
		if status != want.status || !strings.Contains(said.String(), want.says) || silent.Len() > 0 {
			t.Errorf("%q: status %d\nstdout: %s\nstderr: %s", flags, status, &stdout, &stderr)
		}
	}
}
