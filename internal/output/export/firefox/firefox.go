// Package firefox writes the Firefox Profiler's processed format, version 49,
// which the viewer upgrades when it loads it.
package firefox

import (
	"encoding/hex"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/model"
)

type writer struct {
	stream
	p          *model.Profile
	zero       uint64 // the time that the profile counts from
	categories []model.Tier
	categoryOf []int32  // by site
	starts     []uint64 // by symbol, within its library
	marked     []bool   // by symbol
	frameRows  []frameRow
	fileOf     []int32 // by function, into fileNames
	fileNames  []string
	pids, tids ids
	weigher    weigher
	thread
}

// Write writes the profile's main event, uncompressed.
func Write(dst io.Writer, p *model.Profile) error {
	w := &writer{stream: stream{dst: dst}, p: p, zero: p.Meta.Start, marked: make([]bool, len(p.Symbols))}
	w.pids, w.tids = newIDs(len(p.Processes)), newIDs(len(p.Threads))
	w.weigher.spelled = map[float64]string{}
	for _, process := range p.Processes {
		if process.Start != 0 {
			w.zero = min(w.zero, process.Start)
		}
	}
	w.categorize()
	w.placeSymbols()
	w.describeFrames()
	w.numberFiles()
	w.meta()
	w.column("libs", len(p.Modules), func(i int) { w.library(&p.Modules[i]) })
	threads := samplesByThread(p)
	w.column("threads", len(threads), func(i int) { w.writeThread(threads[i]) })
	w.raw(`,"pages":[],"profilerOverhead":[],"counters":[]}` + "\n")
	w.flush()
	return w.err
}

// samplesByThread never returns an empty list, since the viewer needs a thread.
func samplesByThread(p *model.Profile) [][]int32 {
	threads, counts := make([][]int32, len(p.Threads)), make([]int, len(p.Threads))
	for _, thread := range p.Samples.Thread {
		counts[thread]++
	}
	for thread, count := range counts {
		threads[thread] = make([]int32, 0, count)
	}
	for i, event := range p.Samples.Event {
		if int(event) == p.Meta.Event {
			threads[p.Samples.Thread[i]] = append(threads[p.Samples.Thread[i]], int32(i))
		}
	}
	threads = slices.DeleteFunc(threads, func(samples []int32) bool { return len(samples) == 0 })
	if len(threads) == 0 {
		return [][]int32{nil}
	}
	return threads
}

func (w *writer) categorize() {
	w.categories = []model.Tier{{Name: "Other"}}
	index := map[model.Tier]int32{{Name: model.Unknown.String()}: 0, {Name: model.Truncated.String()}: 0}
	w.categoryOf = make([]int32, len(w.p.Sites))
	for site := range w.categoryOf {
		tier := w.p.Category(int32(site))
		i, seen := index[tier]
		if !seen {
			i = int32(len(w.categories))
			index[tier] = i
			w.categories = append(w.categories, tier)
		}
		w.categoryOf[site] = i
	}
}

func color(t model.Tier) string {
	if c, ok := map[string]string{"Other": "grey", "native": "yellow", "kernel": "orange"}[t.Name]; ok {
		return c
	}
	return [...]string{
		model.Unranked: "purple", model.Interpreted: "magenta", model.Baseline: "blue",
		model.MidTier: "lightblue", model.Optimized: "green", model.Stub: "brown",
	}[t.Level]
}

// placeSymbols lays each dump's functions end to end. The viewer merges
// symbols of one library and address, and runtimes reuse addresses.
func (w *writer) placeSymbols() {
	w.starts = make([]uint64, len(w.p.Symbols))
	used := make([]uint64, len(w.p.Modules))
	for i, s := range w.p.Symbols {
		if m := &w.p.Modules[s.Module]; m.Kind == model.JIT {
			w.starts[i] = used[s.Module]
			used[s.Module] += s.Size
		} else {
			w.starts[i] = s.Addr - m.Base
		}
	}
}

func (w *writer) meta() {
	m, event := &w.p.Meta, w.p.Events[w.p.Meta.Event]
	w.raw(`{"meta":{"preprocessedProfileVersion":49,"version":24,"processType":0,"stackwalk":1,"symbolicated":true,` +
		`"debug":false,"pausedRanges":[],"doesNotUseFrameImplementation":true,` +
		`"sourceCodeIsNotOnSearchfox":true,"interval":`)
	w.millis(int64(max(interval(w.p), time.Microsecond)))
	w.raw(`,"startTime":`)
	if m.Wall.IsZero() {
		w.raw("0")
	} else {
		w.millis(m.Wall.UnixNano() - int64(m.Start-w.zero))
	}
	w.raw(`,"product":`)
	w.text(m.Title)
	w.raw(`,"oscpu":`)
	w.text(strings.Join(strings.Fields("Linux "+m.OSRelease+" "+m.Arch), " "))
	w.raw(`,"importedFrom":`)
	w.text("jitscope (" + event.Name + ")")
	w.column("categories", len(w.categories), func(i int) {
		w.raw(`{"name":`)
		w.text(w.categories[i].Name)
		w.raw(`,"color":"` + color(w.categories[i]) + `","subcategories":["Other"]}`)
	})
	w.raw(`,"markerSchema":[{"name":"Compile","display":["marker-chart","marker-table"],` +
		`"chartLabel":"{marker.data.function}","tooltipLabel":"{marker.data.function}",` +
		`"tableLabel":"{marker.data.function}",` +
		`"data":[{"key":"function","label":"Function","format":"unique-string","searchable":true},` +
		`{"key":"size","label":"Code size","format":"bytes"}]}]}`)
}

func (w *writer) library(m *model.Module) {
	var id [16]byte
	copy(id[:], m.BuildID)
	slices.Reverse(id[0:4])
	slices.Reverse(id[4:6])
	slices.Reverse(id[6:8])
	separator := "{"
	for _, field := range [][2]string{
		{"name", m.Name}, {"debugName", m.Name}, {"path", m.Path}, {"debugPath", m.Path}, {"arch", m.Arch},
		{"codeId", hex.EncodeToString(m.BuildID)}, {"breakpadId", strings.ToUpper(hex.EncodeToString(id[:])) + "0"},
	} {
		w.raw(separator + `"` + field[0] + `":`)
		separator = ","
		if field[1] == "" {
			w.raw("null")
		} else {
			w.text(field[1])
		}
	}
	w.raw("}")
}

// An ids spells pids or tids, with a suffix where the number was used before.
type ids struct {
	byRow []string
	uses  map[int32]int
}

func newIDs(rows int) ids { return ids{make([]string, max(rows, 1)), make(map[int32]int, rows)} }

func (s ids) of(row, number int32) string {
	if s.byRow[row] == "" {
		s.byRow[row] = strconv.Itoa(int(number))
		if s.uses[number] > 0 {
			s.byRow[row] += "." + strconv.Itoa(s.uses[number])
		}
		s.uses[number]++
	}
	return s.byRow[row]
}

func (w *writer) time(t uint64) { w.millis(int64(t - w.zero)) }

// interval returns a clock's period. For any other event it is the median time between a thread's samples.
func interval(p *model.Profile) time.Duration {
	if event := p.Events[p.Meta.Event]; event.IsTime && event.Samples > 0 {
		return time.Duration(event.Period / uint64(event.Samples))
	}
	var gaps []time.Duration
	latest := make([]uint64, len(p.Threads))
	for i, thread := range p.Samples.Thread {
		if int(p.Samples.Event[i]) != p.Meta.Event {
			continue
		}
		if latest[thread] != 0 {
			gaps = append(gaps, time.Duration(p.Samples.Time[i]-latest[thread]))
		}
		latest[thread] = p.Samples.Time[i]
	}
	if len(gaps) == 0 {
		return time.Millisecond
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2]
}
