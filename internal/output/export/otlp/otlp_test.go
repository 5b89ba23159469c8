package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/output/export/folded"
	"github.com/jitscope/jitscope/internal/testkit"
)

const secret = "s3cr3t-t0ken"

func TestMain(m *testing.M) {
	firstBackoff = time.Millisecond
	m.Run()
}

// profile has two processes, with 200 functions and one long run of equal stacks.
func profile(t *testing.T) Profile {
	r := testkit.New(t)
	r.Info.Hostname, r.Info.WallTime, r.Info.ClockTime = "builder", 17e17, testkit.At(0)
	dump := r.Runtime()
	r.Map(0, testkit.PID, 0x400000, 0x1000, "/opt/bin/node", 0)
	for i := range uint64(200) {
		dump.Load(1, testkit.Code+i*16, 16, fmt.Sprintf("JS:*f%d\xff /app.js:%d:1", i, i+1))
	}
	r.Fork(2, testkit.PID, testkit.PID+1)
	for i := range uint64(3000) {
		r.Hit(3+float64(i), testkit.PID+int32(i%2), testkit.Code+min(i, 199)*16, testkit.Code+1)
	}
	result, err := convert.Run(t.Context(), r.Save(), convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = result.Close() })
	return Profile{Profile: result.Profile}
}

// A server keeps the requests that it gets, and answers each with the next handler, or else with success.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
	bodies   [][]byte
	times    []time.Time
}

func newServer(t *testing.T, answers ...http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		n := len(s.requests)
		s.requests, s.bodies, s.times = append(s.requests, r), append(s.bodies, body), append(s.times, time.Now())
		s.mu.Unlock()
		if n < len(answers) {
			answers[n](w, r)
		}
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, answers ...http.HandlerFunc) *server {
	s := newServer(t, answers...)
	s.Start()
	return s
}

func answer(status int, body []byte, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", protobufType)
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}

func getenv(variables ...string) func(string) string {
	return func(name string) string {
		for _, v := range variables {
			if value, ok := strings.CutPrefix(v, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func configure(t *testing.T, endpoint string, variables ...string) *Config {
	t.Helper()
	c, err := Configure(endpoint, getenv(append(variables, "OTEL_EXPORTER_OTLP_TIMEOUT=120000")...))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func decode(t *testing.T, r *http.Request, body []byte) *collector.ExportProfilesServiceRequest {
	t.Helper()
	var err error
	if r.Header.Get("Content-Encoding") == "gzip" {
		z, _ := gzip.NewReader(bytes.NewReader(body))
		body, _ = io.ReadAll(z)
	}
	request := &collector.ExportProfilesServiceRequest{}
	if r.Header.Get("Content-Type") == jsonType {
		err = protojson.Unmarshal(body, request)
	} else {
		err = proto.Unmarshal(body, request)
	}
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func TestEverySampleArrivesOnceWithinTheSizeLimit(t *testing.T) {
	p := profile(t)
	var text strings.Builder
	if err := folded.Write(&text, p.Profile); err != nil {
		t.Fatal(err)
	}
	want := map[string]int64{}
	for line := range strings.Lines(text.String()) {
		var count int64
		at := strings.LastIndexByte(line, ' ')
		_, _ = fmt.Sscan(line[at:], &count)
		want[line[:at]] = count
	}
	for _, variable := range []string{
		"", "OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "OTEL_EXPORTER_OTLP_PROFILES_COMPRESSION=gzip",
	} {
		for _, limit := range []int{DefaultMaxRequestSize, 4000} {
			s := serve(t)
			c := configure(t, s.URL, variable)
			c.MaxRequestSize = limit
			receipt, err := c.Push(t.Context(), p)
			if err != nil || receipt.Samples != 3000 || receipt.Requests != len(s.bodies) ||
				(limit == 4000) != (len(s.bodies) > 1) {
				t.Fatalf("%q, limit %d: %+v, %v", variable, limit, receipt, err)
			}
			got := map[string]int64{}
			for i, body := range s.bodies {
				if len(body) > limit ||
					(s.requests[i].Header.Get("Content-Encoding") == "gzip") != strings.HasSuffix(variable, "gzip") {
					t.Errorf("%q: a request of %d bytes, with %v", variable, len(body), s.requests[i].Header)
				}
				addStacks(t, got, decode(t, s.requests[i], body))
			}
			if !maps.Equal(got, want) {
				t.Errorf("%q, limit %d:\n got %v\nwant %v", variable, limit, got, want)
			}
			if strings.HasSuffix(variable, "json") &&
				!regexp.MustCompile(`"profileId": ?"[0-9a-f]{32}"`).Match(s.bodies[0]) {
				t.Error("the JSON has no hexadecimal profile id")
			}
		}
	}
}

func addStacks(t *testing.T, counts map[string]int64, request *collector.ExportProfilesServiceRequest) {
	d := request.Dictionary
	if d.StringTable[0] != "" ||
		proto.Size(d.StackTable[0])+proto.Size(d.LocationTable[0])+proto.Size(d.MappingTable[0])+
			proto.Size(d.FunctionTable[0])+proto.Size(d.AttributeTable[0]) != 0 {
		t.Error("a table does not start with its zero value")
	}
	used := map[int32]bool{0: true}
	for _, r := range request.ResourceProfiles {
		p := r.ScopeProfiles[0].Profiles[0]
		if len(p.Samples) == 0 {
			t.Error("an empty profile")
		}
		for _, sample := range p.Samples {
			used[sample.StackIndex] = true
			stack := ""
			for _, i := range d.StackTable[sample.StackIndex].LocationIndices {
				l := d.LocationTable[i]
				stack = ";" + d.StringTable[d.FunctionTable[l.Lines[0].FunctionIndex].NameStrindex] + stack
				if m := d.MappingTable[l.MappingIndex]; l.Address >= m.MemoryLimit ||
					d.AttributeTable[l.AttributeIndices[0]].Value.GetStringValue() != "v8js" {
					t.Fatalf("location %v in %v", l, m)
				}
			}
			if len(sample.Values) > 0 {
				t.Errorf("a sample has the values %v besides its times", sample.Values)
			}
			for _, at := range sample.TimestampsUnixNano {
				counts[d.AttributeTable[sample.AttributeIndices[1]].Value.GetStringValue()+stack]++
				if p.TimeUnixNano != 17e17+3e6 || at-p.TimeUnixNano >= p.DurationNano {
					t.Fatalf("a sample at %d in a profile from %d for %d", at, p.TimeUnixNano, p.DurationNano)
				}
			}
		}
	}
	if len(used) != len(d.StackTable) {
		t.Errorf("%d of %d stacks are used", len(used), len(d.StackTable))
	}
}

func TestResourceAndHeaders(t *testing.T) {
	s := serve(t)
	c := configure(t, s.URL, "OTEL_SERVICE_NAME=shop",
		"OTEL_RESOURCE_ATTRIBUTES=service.name=other, team = a%2Cb+c,os.type=x",
		"OTEL_EXPORTER_OTLP_HEADERS=a=1", "OTEL_EXPORTER_OTLP_PROFILES_HEADERS=Authorization=Basic%20YQ==, b=2")
	if _, err := c.Push(t.Context(), profile(t)); err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, a := range decode(t, s.requests[0], s.bodies[0]).ResourceProfiles[1].Resource.Attributes {
		got[a.Key] = fmt.Sprint(a.Value.GetStringValue(), a.Value.GetIntValue())
	}
	for key, want := range map[string]string{
		"service.name": "shop0", "team": "a,b+c0", "os.type": "x0", "host.name": "builder0", "host.arch": "amd640",
		"process.pid": "5000001", "process.executable.name": "vm0",
	} {
		if got[key] != want {
			t.Errorf("%s is %q, want %q", key, got[key], want)
		}
	}
	if h := s.requests[0].Header; h.Get("Authorization") != "Basic YQ==" || h.Get("b") != "2" || h.Get("a") != "" ||
		!strings.HasPrefix(h.Get("User-Agent"), "jitscope/") {
		t.Errorf("headers: %v", h)
	}
}

// Configure opens no connection, so these addresses are only parsed.
func TestSettings(t *testing.T) {
	const general = "OTEL_EXPORTER_OTLP_ENDPOINT=http://a.invalid/base/"
	const specific = "OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT=https://b.invalid"
	for _, c := range []struct {
		flag      string
		variables []string
		want      string
	}{
		{"http://c.invalid:1", []string{general, specific}, "http://c.invalid:1/v1development/profiles"},
		{"http://u:" + secret + "@c.invalid/x/profiles?key=" + secret, nil, "http://c.invalid/x/profiles"},
		{"", []string{general}, "http://a.invalid/base/v1development/profiles"},
		{"", []string{general, specific}, "https://b.invalid/"},
		{"", nil, "give --otlp URL"},
		{"u:" + secret + "@c.invalid:1", nil, "--otlp must be an http or https URL"},
		{"", []string{general, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}, "asks for gRPC"},
		{"http://c.invalid", []string{"OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}, "PROTOCOL was ignored"},
		{"", []string{general, "OTEL_EXPORTER_OTLP_TIMEOUT=5s"}, "TIMEOUT was ignored"},
		{"", []string{general, "OTEL_EXPORTER_OTLP_COMPRESSION=zip"}, "COMPRESSION was ignored"},
		{"", []string{general, "OTEL_RESOURCE_ATTRIBUTES=a=1,b"}, "ATTRIBUTES was ignored"},
		{"", []string{general, "OTEL_EXPORTER_OTLP_HEADERS=a=1,Bearer " + secret}, "item 2 is not of the form"},
		{"", []string{general, "OTEL_EXPORTER_OTLP_HEADERS=Authorization: " + secret + "="}, "cannot hold"},
		{"", []string{general, "OTEL_EXPORTER_OTLP_HEADERS=a=" + secret + "%0Ab"}, "cannot hold"},
		{"", []string{general, "OTEL_EXPORTER_OTLP_HEADERS=a=%" + secret}, "bad percent escape"},
		{"", []string{general, "OTEL_EXPORTER_OTLP_CLIENT_KEY=k"}, "must be set together"},
	} {
		config, err := Configure(c.flag, getenv(c.variables...))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(config.Endpoint(), " ", config.Warnings)
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, secret) {
			t.Errorf("%q with %q: got %q, want %q", c.flag, c.variables, got, c.want)
		}
	}
}

func TestAnswers(t *testing.T) {
	p := profile(t)
	status := protowire.AppendString([]byte{1 << 3, 3, 2<<3 | 2}, "no such key "+secret)
	partial := func(rejected int64) http.HandlerFunc {
		body, _ := proto.Marshal(&collector.ExportProfilesServiceResponse{
			PartialSuccess: &collector.ExportProfilesPartialSuccess{
				RejectedProfiles: rejected, ErrorMessage: "quota of " + secret,
			},
		})
		return answer(200, body)
	}
	elsewhere := serve(t)
	type answers = []http.HandlerFunc
	for name, c := range map[string]struct {
		answers  answers
		requests int
		fails    bool
		says     string
	}{
		"transient": {
			answers{answer(429, nil), answer(502, nil), answer(503, nil), answer(504, nil)}, 5, false, "",
		},
		"disconnect": {answers{func(http.ResponseWriter, *http.Request) {
			panic(http.ErrAbortHandler)
		}}, 2, false, ""},
		"bad data": {answers{answer(400, status)}, 1, true, "400 Bad Request: no such key [hidden]"},
		"server error": {
			answers{
				answer(500, []byte("oops\nBearer "+secret), "Content-Type", "text/plain"),
			}, 1, true, "oops [hidden]",
		},
		"too large": {answers{answer(413, nil)}, 1, true, "--max-request-size"},
		"long wait": {answers{answer(503, nil, "Retry-After", "86400")}, 1, true, "asked to wait 24h"},
		"long wait date": {
			answers{answer(429, nil, "Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT")}, 1, true, "asked to wait",
		},
		"warning":        {answers{partial(0)}, 1, false, "warns: quota of [hidden]"},
		"partial":        {answers{partial(1)}, 1, false, "rejected 1 of"},
		"all rejected":   {answers{partial(2)}, 1, true, "rejected every profile"},
		"huge answer":    {answers{answer(200, make([]byte, maxResponse+1))}, 1, true, "more than 4 MiB"},
		"web page":       {answers{answer(200, []byte("<p>Log in"), "Content-Type", "text/html")}, 1, true, "web page"},
		"moved":          {answers{answer(308, nil, "Location", "/new")}, 2, false, ""},
		"moved to a GET": {answers{answer(302, nil, "Location", "/new")}, 1, true, "302"},
		"moved away":     {answers{answer(307, nil, "Location", elsewhere.URL)}, 1, true, "same server"},
	} {
		s := serve(t, c.answers...)
		receipt, err := configure(t, s.URL, "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20"+secret).Push(
			t.Context(), p)
		said := fmt.Sprint(err, receipt.Warnings)
		if len(s.requests) != c.requests || (err != nil) != c.fails || !strings.Contains(said, c.says) ||
			strings.Contains(said, secret) {
			t.Errorf("%s: %d requests, and %s", name, len(s.requests), said)
		}
		if !bytes.Equal(s.bodies[0], s.bodies[len(s.bodies)-1]) {
			t.Errorf("%s: the request changed between tries", name)
		}
	}
	if len(elsewhere.requests) > 0 {
		t.Error("the headers went to another server")
	}
}

func TestWaiting(t *testing.T) {
	p := profile(t)
	s := serve(t, answer(429, nil, "Retry-After", "1"))
	if _, err := configure(t, s.URL).Push(t.Context(), p); err != nil || s.times[1].Sub(s.times[0]) < time.Second {
		t.Errorf("tries at %v: %v", s.times, err)
	}
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	if _, err := configure(t, serve(t, hang).URL, "OTEL_EXPORTER_OTLP_TIMEOUT=50").Push(t.Context(), p); err == nil ||
		!strings.Contains(err.Error(), "timeout of 50ms") {
		t.Errorf("a silent server: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	s = serve(t, func(w http.ResponseWriter, r *http.Request) { cancel(); hang(w, r) })
	if _, err := configure(t, s.URL).Push(ctx, p); !errors.Is(err, context.Canceled) {
		t.Errorf("interrupted: %v", err)
	}
}

func TestCertificate(t *testing.T) {
	p, s := profile(t), newServer(t)
	s.StartTLS()
	if _, err := configure(t, s.URL).Push(t.Context(), p); err == nil ||
		!strings.Contains(err.Error(), "OTEL_EXPORTER_OTLP_CERTIFICATE") {
		t.Errorf("an unknown certificate: %v", err)
	}
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{
		Type: "CERTIFICATE", Bytes: s.Certificate().Raw,
	}), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := configure(t, s.URL, "OTEL_EXPORTER_OTLP_CERTIFICATE="+path).Push(t.Context(), p); err != nil ||
		len(s.requests) != 1 {
		t.Errorf("a trusted certificate: %d requests, %v", len(s.requests), err)
	}
}
