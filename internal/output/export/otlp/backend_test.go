package otlp

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	"google.golang.org/protobuf/proto"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/testkit"
)

func requestsOf(t *testing.T, p Profile) (all []*collector.ExportProfilesServiceRequest) {
	c := configure(t, "http://127.0.0.1")
	c.MaxRequestSize = 20 << 20
	err := c.eachRequest(&p, time.Now(), func(r request) error {
		all = append(all, &collector.ExportProfilesServiceRequest{})
		return proto.Unmarshal(r.body, all[len(all)-1])
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// valuesOf returns the sum of each process's values, and the types as Pyroscope joins them.
func valuesOf(t *testing.T, p Profile) (sums []int64, types string) {
	sent := requestsOf(t, p)[0]
	for _, resource := range sent.ResourceProfiles {
		profile, text := resource.ScopeProfiles[0].Profiles[0], sent.Dictionary.StringTable
		sample, period := profile.SampleType, profile.PeriodType
		types = strings.Join([]string{
			text[sample.TypeStrindex], text[sample.UnitStrindex],
			text[period.GetTypeStrindex()], text[period.GetUnitStrindex()],
		}, ":")
		sums = append(sums, 0)
		for _, s := range profile.Samples {
			if len(s.Values) != 1 || len(s.TimestampsUnixNano) > 0 {
				t.Fatalf("a sample has the values %v and %d times", s.Values, len(s.TimestampsUnixNano))
			}
			sums[len(sums)-1] += s.Values[0]
		}
	}
	return sums, types
}

func TestWeighedSamplesHaveOneValue(t *testing.T) {
	p := profile(t)
	for i := range p.Samples.Period {
		p.Samples.Period[i] = uint64(100 + 200*(i%2))
	}
	p.Events = []model.Event{{Name: "cycles:u"}}
	p.CountSamples()
	if sums, types := valuesOf(t, p); types != "samples:count:cycles:count" || len(sums) != 2 ||
		sums[0]+sums[1] != 3000 || sums[0] < 700 || sums[0] > 800 {
		t.Errorf("cycles: %v of %s", sums, types)
	}
	p.Events[0].OffCPU, p.Events[0].IsTime = true, true
	sums, types := valuesOf(t, p)
	if types != "off_cpu:nanoseconds::" || !slices.Equal(sums, []int64{150_000, 450_000}) {
		t.Errorf("blocked time: %v of %s", sums, types)
	}
}

func TestTypeNames(t *testing.T) {
	for event, want := range map[string]string{
		"cycles:u": "cycles", "cycles:ppp": "cycles", "page-faults": "page_faults", "cpu/cycles/u": "cpu_cycles",
		"L1-dcache-loads:uk": "l1_dcache_loads", "sched:sched_switch": "sched_sched_switch",
		"é": "event", "4k": "event_4k",
	} {
		if got := typeName(event); got != want {
			t.Errorf("%q gives %q, not %q", event, got, want)
		}
	}
}

func TestNoProfileHasMoreRowsThanPyroscopeTakes(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, testkit.Code, 1<<16, "JS:*f /app.js:1:1")
	for i := range uint64(maxRows + 10) {
		r.Hit(2+float64(i), testkit.PID, testkit.Code+i)
	}
	result, err := convert.Run(t.Context(), r.Save(), convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer result.Close()
	var rows []int
	for _, sent := range requestsOf(t, Profile{Profile: result.Profile}) {
		rows = append(rows, len(sent.ResourceProfiles[0].ScopeProfiles[0].Profiles[0].Samples))
		if link := sent.Dictionary.LinkTable[0]; !bytes.Equal(link.TraceId, make([]byte, 16)) ||
			!bytes.Equal(link.SpanId, make([]byte, 8)) {
			t.Errorf("the first link is %v", link)
		}
	}
	if !slices.Equal(rows, []int{maxRows, 10}) {
		t.Errorf("the requests have %v rows", rows)
	}
}

func TestJSONHasZeroedIDs(t *testing.T) {
	s := serve(t)
	_, err := configure(t, s.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=http/json").Push(t.Context(), profile(t))
	if err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`"traceId": ?"0{32}", ?"spanId": ?"0{16}"`).Match(s.bodies[0]) {
		t.Error("the first link has no zeroed ids")
	}
}

func TestAnOldProfilesRefusalIsExplained(t *testing.T) {
	refusal := []byte("profile is outside of ingestion window")
	s := serve(t, answer(http.StatusBadRequest, refusal, "Content-Type", "text/plain"))
	_, err := configure(t, s.URL).Push(t.Context(), profile(t))
	if err == nil || !strings.Contains(err.Error(), "older than an hour") {
		t.Errorf("got %v", err)
	}
}
