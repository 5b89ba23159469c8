// Package otlp_test pushes real profiles to the OpenTelemetry collector's own receiver.
package otlp_test

import (
	"context"
	"log"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/receiver/xreceiver"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestMain(m *testing.M) {
	if err := harness.Main(m); err != nil {
		log.Fatal(err)
	}
}

// startReceiver serves OTLP over HTTP on loopback, and returns its URL.
func startReceiver(t *testing.T, sink *consumertest.ProfilesSink) string {
	// The receiver does not tell which port it got, so a free one is found for it.
	for tries := 0; ; tries++ {
		probe, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		address := probe.Addr().String()
		_ = probe.Close()
		factory := otlpreceiver.NewFactory().(xreceiver.Factory)
		config := factory.CreateDefaultConfig()
		if err := confmap.NewFromStringMap(map[string]any{"protocols::http::endpoint": address}).Unmarshal(
			config); err != nil {
			t.Fatal(err)
		}
		receiver, err := factory.CreateProfiles(t.Context(), receivertest.NewNopSettings(factory.Type()), config, sink)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = receiver.Shutdown(context.Background()) })
		err = receiver.Start(t.Context(), componenttest.NewNopHost())
		if err == nil {
			return "http://" + address
		}
		if tries == 3 {
			t.Fatal(err)
		}
	}
}

// fold counts what a request holds, by lines of the folded output.
func fold(counts map[string]int64, request pprofile.Profiles, profile pprofile.Profile) {
	d := request.Dictionary()
	for _, sample := range profile.Samples().All() {
		var names []string
		for _, location := range d.StackTable().At(int(sample.StackIndex())).LocationIndices().All() {
			for _, line := range d.LocationTable().At(int(location)).Lines().All() {
				names = append(names,
					d.StringTable().At(int(d.FunctionTable().At(int(line.FunctionIndex())).NameStrindex())))
			}
		}
		for _, i := range sample.AttributeIndices().All() {
			if a := d.AttributeTable().At(int(i)); d.StringTable().At(int(a.KeyStrindex())) == "thread.name" {
				names = append(names, a.Value().Str())
			}
		}
		slices.Reverse(names)
		for i, name := range names {
			names[i] = strings.ReplaceAll(name, ";", ":")
		}
		counts[strings.Join(names, ";")] += int64(sample.TimestampsUnixNano().Len())
		for _, value := range sample.Values().All() {
			counts[strings.Join(names, ";")] += value
		}
	}
}

func TestReceiverGetsTheFoldedStacks(t *testing.T) {
	s := harness.NewSession(t)
	started := time.Now().Add(-time.Minute)
	recording := s.Perf("-g", "--", harness.Need(t, "node"), "--perf-prof", "--interpreted-frames-native-stack",
		harness.Workload("primes.js"))
	folded, _ := s.Run(harness.Jitscope, "convert", recording, "-q", "-o", "-", "--format", "folded",
		"-o", "run.jitpack")
	want := map[string]int64{}
	for line := range strings.Lines(folded) {
		at := strings.LastIndexByte(line, ' ')
		count, err := strconv.ParseInt(strings.TrimSpace(line[at:]), 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		want[line[:at]] += count
	}
	if !strings.Contains(folded, "isPrime") {
		t.Fatalf("the workload is not in the profile:\n%s", folded)
	}
	for name, c := range map[string]struct {
		input, protocol, compression string
		maxSize                      int
	}{
		"protobuf":       {recording, "http/protobuf", "none", 4 << 20},
		"json":           {recording, "http/json", "none", 4 << 20},
		"split, gzipped": {"run.jitpack", "http/protobuf", "gzip", 40_000},
	} {
		t.Run(name, func(t *testing.T) {
			var sink consumertest.ProfilesSink
			s.Env = []string{
				"OTEL_SERVICE_NAME=primes", "OTEL_RESOURCE_ATTRIBUTES=deployment.environment.name=test",
				"OTEL_EXPORTER_OTLP_PROFILES_TIMEOUT=120000",
				"OTEL_EXPORTER_OTLP_PROFILES_PROTOCOL=" + c.protocol,
				"OTEL_EXPORTER_OTLP_PROFILES_COMPRESSION=" + c.compression,
			}
			s.Run(harness.Jitscope, "push", c.input, "--otlp", startReceiver(t, &sink), "--max-request-size",
				strconv.Itoa(c.maxSize))
			got := map[string]int64{}
			for _, request := range sink.AllProfiles() {
				for _, resource := range request.ResourceProfiles().All() {
					a := resource.Resource().Attributes().AsRaw()
					if a["service.name"] != "primes" || a["deployment.environment.name"] != "test" ||
						a["process.pid"] == nil || a["host.name"] == nil {
						t.Errorf("resource: %v", a)
					}
					profile := resource.ScopeProfiles().At(0).Profiles().At(0)
					if at := profile.Time().AsTime(); at.Before(started) || at.After(time.Now()) ||
						profile.ProfileID().IsEmpty() {
						t.Errorf("profile %v is of %v", profile.ProfileID(), at)
					}
					fold(got, request, profile)
				}
			}
			if requests := len(sink.AllProfiles()); !maps.Equal(got, want) ||
				(requests > 1) != (c.compression == "gzip") {
				t.Errorf("%d requests gave %d stacks, and the folded output has %d", requests, len(got), len(want))
			}
		})
	}
}
