package otlp_test

import (
	"path/filepath"
	"testing"

	"go.opentelemetry.io/collector/consumer/consumertest"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestReceiverGetsEachSampleOfEachWindow(t *testing.T) {
	var sink consumertest.ProfilesSink
	s := harness.NewSession(t)
	s.Env = []string{"OTEL_EXPORTER_OTLP_PROFILES_TIMEOUT=120000"}
	s.Run(harness.Jitscope, "record", "--every", "500ms", "--otlp", startReceiver(t, &sink), "-o", "{time}.jitpack",
		"--", harness.Need(t, "node"), harness.Workload("busy.js"), "1200")
	counts := map[string]int64{}
	for _, request := range sink.AllProfiles() {
		for _, resource := range request.ResourceProfiles().All() {
			fold(counts, request, resource.ScopeProfiles().At(0).Profiles().At(0))
		}
	}
	var sent int64
	for _, count := range counts {
		sent += count
	}
	windows, _ := filepath.Glob(s.Path("*.jitpack"))
	if taken := len(s.Convert(".")); sent != int64(taken) || len(windows) < 2 {
		t.Errorf("%d of the %d samples in %d windows arrived", sent, taken, len(windows))
	}
}
