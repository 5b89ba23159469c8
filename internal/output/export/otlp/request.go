package otlp

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	profiles "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"
	resource "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/jitscope/jitscope/internal/model"
)

// Profile is what gets sent: the main event of a converted recording.
type Profile struct {
	*model.Profile

	limits []uint64 // by module: one past its highest sampled address
}

func (p *Profile) address(site *model.Site) uint64 {
	if site.Kind == model.JIT && site.Symbol != model.None {
		return site.Offset + p.Symbols[site.Symbol].Addr
	}
	return site.Offset
}

// A series is the samples of one thread, under one name, at one node of Calls.
type series struct {
	seriesKey
	samples int
	// It has either the Unix time of each sample, or one value for all. Pyroscope refuses more values.
	times []uint64
	value int64
}

type seriesKey struct {
	thread, call int32
	name         string
}

// series returns the main event's samples, by process.
func (p *Profile) series(start uint64) (all []series) {
	index, main := map[seriesKey]int{}, &p.Events[p.Meta.Event]
	for i, event := range p.Samples.Event {
		if int(event) != p.Meta.Event {
			continue
		}
		thread, at := p.Samples.Thread[i], p.Samples.Time[i]
		key := seriesKey{thread, p.Call(i), p.Threads[thread].NameAt(at)}
		row, seen := index[key]
		if !seen {
			row = len(all)
			index[key] = len(all)
			all = append(all, series{seriesKey: key})
		}
		s := &all[row]
		s.samples++
		switch {
		case main.OffCPU:
			s.value += int64(min(p.Samples.Period[i], uint64(math.MaxInt64-s.value)))
		case main.Varies:
			s.value += p.Weight(i)
		default:
			s.times = append(s.times, start+at-p.Meta.Start)
		}
	}
	if main.Varies && !main.OffCPU {
		all = inMeanSamples(all, main)
	}
	slices.SortStableFunc(all, func(a, b series) int {
		return cmp.Compare(p.Threads[a.thread].Process, p.Threads[b.thread].Process)
	})
	return all
}

// inMeanSamples turns weights into counts of samples of the mean period, as folded stacks have them.
func inMeanSamples(all []series, event *model.Event) []series {
	weights := make([]int64, len(all))
	for i := range all {
		weights[i] = all[i].value
	}
	for i, count := range event.Apportion(weights) {
		all[i].value, all[i].samples = count, int(count)
	}
	return slices.DeleteFunc(all, func(s series) bool { return s.value == 0 })
}

// A request is an encoded body, and what it holds.
type request struct {
	body              []byte
	profiles, samples int
}

// A batcher cuts a profile into requests that each stand alone.
type batcher struct {
	*dictionary
	config *Config
	send   func(request) error
	start  uint64 // the first sample's Unix time

	resources []*profiles.ResourceProfiles
	process   int32 // that of the last resource
	rows      map[rowKey]*profiles.Sample
	samples   int
}

// A rowKey is a sample's identity within a profile.
type rowKey struct{ stack, thread, name int32 }

const (
	// envelope is more than the bytes of a request that has no items.
	envelope = 500
	// maxRows is the most samples, as the protocol counts them, that Pyroscope takes in a profile.
	maxRows = 16_000
)

// id returns the bytes to encode for an id. OTLP's JSON has ids in
// hexadecimal, so there they are the bytes whose base64 spells that.
func (c *Config) id(raw []byte) []byte {
	if c.json {
		raw, _ = base64.StdEncoding.DecodeString(hex.EncodeToString(raw)) // Its length is a multiple of four.
	}
	return raw
}

func (c *Config) marshal(m proto.Message) ([]byte, error) {
	if c.json {
		return protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(m)
	}
	return proto.Marshal(m)
}

func (c *Config) measure(m proto.Message) int {
	const framing = 6 // a tag and a length, or a separator
	if !c.json {
		return proto.Size(m) + framing
	}
	encoded, _ := c.marshal(m) // a failure shows when the request is encoded
	return len(encoded) + framing
}

// eachRequest calls send with requests that together hold every sample once.
func (c *Config) eachRequest(p *Profile, now time.Time, send func(request) error) error {
	p.limits = make([]uint64, len(p.Modules))
	for i := range p.Sites {
		if site := &p.Sites[i]; site.Module != model.None {
			p.limits[site.Module] = max(p.limits[site.Module], p.address(site)+1)
		}
	}
	b := &batcher{config: c, send: send, start: uint64(p.Meta.Wall.UnixNano())}
	if p.Meta.Wall.IsZero() {
		b.start = uint64(now.UnixNano()) - min(p.Meta.End-p.Meta.Start, uint64(now.UnixNano()))
	}
	b.reset(p)
	const mostPerSample = 32
	for _, s := range p.series(b.start) {
		if s.times == nil {
			if err := b.add(s); err != nil {
				return err
			}
		}
		for times := range slices.Chunk(s.times, max(c.MaxRequestSize/mostPerSample/4, 1)) {
			if err := b.add(series{seriesKey: s.seriesKey, samples: len(times), times: times}); err != nil {
				return err
			}
		}
	}
	return b.flush(b.resources, b.tables)
}

func (b *batcher) reset(p *Profile) {
	noLink := &profiles.Link{TraceId: b.config.id(make([]byte, 16)), SpanId: b.config.id(make([]byte, 8))}
	b.dictionary, b.resources, b.process, b.samples = newDictionary(p, b.config.measure, noLink), nil, model.None, 0
}

func (b *batcher) add(s series) error {
	resources, tables := b.resources, b.snapshot()
	thread := &b.Threads[s.thread]
	if thread.Process != b.process {
		b.process, b.rows = thread.Process, map[rowKey]*profiles.Sample{}
		b.resources = append(b.resources, b.newResource(thread.Process))
	}
	key := rowKey{stack: b.stack(s.call)}
	row := &profiles.Sample{StackIndex: key.stack, TimestampsUnixNano: s.times}
	if s.times == nil {
		row.Values = []int64{s.value}
	}
	if thread.TID >= 0 {
		key.thread = b.attribute("thread.id", int64(thread.TID))
		row.AttributeIndices = append(row.AttributeIndices, key.thread)
	}
	if s.name != "" {
		key.name = b.attribute("thread.name", s.name)
		row.AttributeIndices = append(row.AttributeIndices, key.name)
	}
	b.size += b.measure(row)
	if b.size+envelope > b.config.MaxRequestSize || len(b.rows) == maxRows {
		if b.samples == 0 {
			return fmt.Errorf("one stack alone takes %d bytes; raise --max-request-size", b.size+envelope)
		}
		if err := b.flush(resources, tables); err != nil {
			return err
		}
		return b.add(s)
	}
	if same := b.rows[key]; same != nil {
		same.TimestampsUnixNano = append(same.TimestampsUnixNano, s.times...)
		if s.times == nil {
			same.Values[0] += min(s.value, math.MaxInt64-same.Values[0])
		}
	} else {
		profile := b.resources[len(b.resources)-1].ScopeProfiles[0].Profiles[0]
		b.rows[key] = row
		profile.Samples = append(profile.Samples, row)
	}
	b.samples += s.samples
	return nil
}

func (b *batcher) flush(resources []*profiles.ResourceProfiles, tables *profiles.ProfilesDictionary) error {
	if b.samples == 0 {
		return nil
	}
	body, err := b.config.marshal(&collector.ExportProfilesServiceRequest{
		ResourceProfiles: resources, Dictionary: tables,
	})
	if err == nil {
		err = b.send(request{body, len(resources), b.samples})
	}
	b.reset(b.Profile)
	return err
}

// newResource describes a process, with an empty profile.
func (b *batcher) newResource(process int32) *profiles.ResourceProfiles {
	event := b.Events[b.Meta.Event]
	profile := &profiles.Profile{
		Period:       int64(event.Period / uint64(max(event.Samples, 1))),
		TimeUnixNano: b.start, DurationNano: b.Meta.End - b.Meta.Start + 1, ProfileId: make([]byte, 16),
	}
	switch {
	case event.OffCPU:
		// Pyroscope knows blocked time by this type without a period.
		profile.SampleType, profile.Period = b.valueType("off_cpu", "nanoseconds"), 0
	case event.IsTime:
		profile.SampleType, profile.PeriodType = b.valueType("samples", "count"), b.valueType("cpu", "nanoseconds")
	default:
		profile.SampleType = b.valueType("samples", "count")
		profile.PeriodType = b.valueType(typeName(event.Name), "count")
	}
	_, _ = rand.Read(profile.ProfileId) // It cannot fail.
	profile.ProfileId = b.config.id(profile.ProfileId)
	r := &profiles.ResourceProfiles{
		Resource: &resource.Resource{Attributes: b.describe(&b.Processes[process])},
		ScopeProfiles: []*profiles.ScopeProfiles{{
			Scope:    &common.InstrumentationScope{Name: "jitscope", Version: b.config.Version},
			Profiles: []*profiles.Profile{profile},
		}},
	}
	b.size += b.measure(r) + 16 // three lengths grow with the samples
	return r
}

var (
	modifiers = regexp.MustCompile(`[:/][ukhIGHpPSDWebR]*$`)
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// typeName spells an event as backends take it: without its modifiers, and in [a-z0-9_].
func typeName(event string) string {
	name := notInName.ReplaceAllString(strings.ToLower(modifiers.ReplaceAllString(event, "")), "_")
	name = strings.Trim(name, "_")
	if name == "" || name[0] <= '9' {
		name = strings.TrimSuffix("event_"+name, "_")
	}
	return name
}

var architectures = map[string]string{
	"x86_64": "amd64", "aarch64": "arm64", "i386": "x86", "i686": "x86", "armv7l": "arm32", "ppc64le": "ppc64",
}

// describe returns the attributes of a process on the recorded machine. The user's come on top.
func (b *batcher) describe(process *model.Process) (attributes []*common.KeyValue) {
	m := &b.Meta
	all := map[string]any{
		"service.name":            strings.TrimSuffix("unknown_service:"+process.Name, ":"),
		"process.executable.name": process.Name,
		"host.name":               m.Hostname, "host.arch": cmp.Or(architectures[m.Arch], m.Arch), "os.type": "linux",
		"os.version":         m.OSRelease,
		"telemetry.sdk.name": "jitscope", "telemetry.sdk.language": "go", "telemetry.sdk.version": b.config.Version,
	}
	maps.DeleteFunc(all, func(_ string, v any) bool { return v == "" })
	if process.PID >= 0 {
		all["process.pid"] = int64(process.PID)
	}
	for key, v := range b.config.attributes {
		all[text(key)] = v
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		attributes = append(attributes, &common.KeyValue{Key: key, Value: value(all[key])})
	}
	return attributes
}
