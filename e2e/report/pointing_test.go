package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

// A scene is a made-up recording of a runtime, with a sample each millisecond.
type scene struct {
	*testkit.Recording
	dump *testkit.Dump
	now  float64
	next uint64
}

func newScene(t testing.TB) *scene {
	r := testkit.New(t)
	return &scene{Recording: r, dump: r.Runtime(), now: 1, next: testkit.Code}
}

// load announces code, eight no-ops unless given, and returns its address.
func (s *scene) load(name string, code ...byte) uint64 {
	if code == nil {
		code = slices.Repeat([]byte{0x90}, 8)
	}
	at := s.next
	s.dump.LoadCode(s.now, at, code, name)
	s.next += uint64(len(code)) + 8
	s.now++
	return at
}

// hit samples a thread, which is numbered from the main one.
func (s *scene) hit(times, thread int, chain ...uint64) {
	for range times {
		s.Sample(perfdata.ModeUser, &perfdata.Sample{
			IP: chain[0], PID: testkit.PID, TID: testkit.PID + int32(thread), Time: testkit.At(s.now),
			Period: testkit.Period, Callchain: append([]uint64{perfdata.ContextUser}, chain...),
		})
		s.now++
	}
}

func (s *scene) name(thread int, name string) {
	s.Comm(testkit.At(s.now), perfdata.Comm{PID: testkit.PID, TID: testkit.PID + int32(thread), Name: name})
}

func (p *page) expectInSight(selector string) {
	p.t.Helper()
	if !eval[bool](p, `{
		const element = document.querySelector(%q), {x, y, height} = element.getBoundingClientRect();
		element.contains(document.elementFromPoint(x + 5, y + height / 2));
	}`, selector) {
		p.t.Errorf("%s is out of sight", selector)
	}
}

// A tour shows one scene after another in the same browser.
type tour struct {
	*page
	*harness.Session
}

func (v tour) show(recording string) {
	v.t.Helper()
	v.Run(harness.Jitscope, "convert", recording, "-o", "report.html")
	v.open(v.Path("report.html"))
}

func TestReportPointsAtTheRightThings(t *testing.T) {
	v := tour{newPage(t), harness.NewSession(t)}
	for name, check := range map[string]func(tour, *scene){
		"loaders": checkLoaders, "program": checkProgram, "events": checkEvents, "pools": checkPools,
		"deoptimization": checkDeoptimization, "minified": checkMinified, "long function": checkLongFunction,
		"indirect call": checkIndirectCall, "far function": checkFarFunction, "busy compiler": checkBusyCompiler,
	} {
		t.Run(name, func(t *testing.T) {
			defer func(outer testing.TB) { v.t = outer }(v.t)
			v.t = t
			check(v, newScene(t))
		})
	}
}

func checkLoaders(v tour, s *scene) {
	var loaders []uint64
	for i := range 60 {
		loaders = append(loaders, s.load(fmt.Sprintf("JS:^load%d /app/loader.js:%d:1", i, i+1))+1)
	}
	s.hit(30, 0, append([]uint64{s.load("JS:*check /app/tsc.js:1:1")}, loaders...)...)
	s.hit(20, 0, append([]uint64{s.load("JS:*emit /app/tsc.js:9:1")}, loaders...)...)
	compiler := s.load("Builtin:Compile") + 1
	for i := range 15 {
		s.hit(10, 1, s.load(fmt.Sprint("Builtin:Phase", i)), compiler)
	}
	v.show(s.Save())
	v.expect("#hottest", "15.0% check 10.0% emit")
	v.findBox("check", 0.8)
	v.click("#program-only")
	v.expect("#selected", "200 samples", "75.0% outside the program")
	v.clickAt(v.findBox("emit", 0.99))
	v.press(kb.Escape)
	v.findBox("check", 0.01)
	v.clickAt(v.findBox("emit", 0.99))
	v.click("#reset-zoom")
	v.findBox("check", 0.01)
}

func checkBusyCompiler(v tour, s *scene) {
	node := testkit.ELF{TextOffset: 0x1000, TextAddr: 0x1000, Symbols: []testkit.Symbol{
		{Name: "_ZN2v88internal8compiler3RunEv", Addr: 0x1000, Size: 0x10},
	}}
	const compiler = 0x400000
	s.Map(0, testkit.PID, compiler, 0x1000, s.WriteFile("node", node.Bytes()), 0x1000)
	s.hit(30, 0, s.load("JS:^check /app/tsc.js:1:1"))
	s.hit(10, 0, compiler, s.load("JS:~require /app/tsc.js:9:1")+1)
	s.hit(60, 1, compiler)
	v.show(s.Save())
	v.expect("#selected", "60.0% outside the program")
	v.findBox("check", 0.01)
	v.click("#program-only")
	v.follow(eval[string](v.page, `location.href`))
	v.findBox("check", 0.7)
	v.click("#tab-jit")
	v.expectRows("#stuck", []int{2}, "check")
}

func checkProgram(v tour, s *scene) {
	main, stub := s.load("JS:^main /app.js:1:1")+1, s.load("Builtin:Add")+1
	custom, callback := s.load("tierless")+1, s.load("JS:*callback /app.js:5:1")+1
	s.hit(7, 0, stub, main)
	s.hit(5, 0, callback, stub, main)
	s.hit(3, 0, stub, custom, stub)
	s.hit(4, 0, stub)
	s.hit(1, 0, 0x1234, callback, main)
	recording := s.Save()
	self, total := map[string]int{}, map[string]int{}
	for _, sample := range v.Convert(recording, "--program-only") {
		for depth, frame := range sample.Frames {
			total[frame.Function]++
			if depth == 0 {
				self[frame.Function]++
			}
		}
	}
	var want []string
	for _, name := range []string{"main", "callback", "tierless"} {
		want = append(want, fmt.Sprintf("%s|%d.0%%|%d.0%%", name, 5*self[name], 5*total[name]))
	}
	if len(total) != len(want) {
		v.t.Fatalf("--program-only keeps %v", total)
	}
	v.show(recording)
	v.click("#program-only")
	v.click("#tab-functions")
	v.expectRows("#function-table", []int{5, 0, 2}, want...)
	v.Run(harness.Jitscope, "convert", recording, "--program-only", "-o", "selected.html")
	v.open(v.Path("selected.html"))
	v.click("#tab-functions")
	v.expectRows("#function-table", []int{5, 0, 2}, want...)
}

func checkEvents(v tour, s *scene) {
	s.Events = append(s.Events, testkit.NewEvent(perfdata.PerfOffCPUEvent, 2))
	s.Events[1].Config = 3
	wait := s.load("JS:*wait /app.js:1:1")
	s.hit(2, 0, wait)
	s.hit(8, 0, testkit.Code+0x8000)
	s.Event = s.Events[1]
	for i := range 300 {
		s.HitFor(5e6, s.now+float64(i), testkit.PID, wait)
	}
	v.show(s.Save())
	v.expect(".facts", "10 samples")
	v.expect("#warnings", "unlisted-code", "80.0% of samples")
	v.choose("#event", "off")
	v.expect("#selected", "1.50 s blocked")
	if header := v.text("header"); strings.Contains(header, "unlisted-code") {
		v.t.Errorf("blocked time has the other event's warning: %s", header)
	}
	v.click("#tab-functions")
	v.expectRows("#function-table", []int{5, 1}, "wait|1.50 s")
}

func checkPools(v tour, s *scene) {
	work := s.load("JS:*work /app.js:1:1")
	s.hit(100, 0, work)
	for i := range 400 {
		s.name(i+1, fmt.Sprintf("%s-%d", []string{"http", "db"}[i/300], i))
		s.hit(1, i+1, work)
	}
	v.show(s.Save())
	v.expect(".tracks", "http-* ×300 60.0%", "db-* ×100 20.0%")
	v.enter("#from", "400")
	v.expect(".tracks", "http-* ×300 0.0%", "db-* ×100 100.0%")
	v.click("#whole-run")

	eval[bool](v.page, `document.querySelector('#thread summary').focus(), true`)
	v.press("\r")
	v.press("db-\r")
	v.expectFocus("#thread summary", "db-* ×100")
	v.expect("#selected", "100 samples")
	v.press("\r")
	v.press("/^http-1. /\r")
	v.expect("#thread summary", "10 threads")
	v.expect("#selected", "10 samples")

	eval[bool](v.page, `document.querySelector('.caption button').focus(), true`)
	v.press(kb.Tab)
	v.expectFocus(".tracks button", "http-")
	v.press(kb.ArrowDown + kb.Enter)
	v.expect("#selected", "1 sample in")
	v.press(kb.Tab)
	v.expectFocus("#tab-flame")
}

func checkDeoptimization(v tour, s *scene) {
	// push rbp; int3; nop
	osr := []byte{0x55, 0xcc, 0x90}
	for worker := range 6 {
		s.hit(1, worker, s.load("JS:~run /app.js:1:1"))
		s.hit(worker%2, worker, s.load("JS:*everywhere /app.js:5:1"))
	}
	for _, code := range [][]byte{osr, osr, nil} {
		s.hit(1, 0, s.load("JS:*loops /app.js:9:1", code...))
	}
	main := s.load("JS:^main /app.js:20:1") + 1
	for range 3 {
		s.hit(1, 0, s.load("JS:*fickle /app.js:13:1"), main)
	}
	v.show(s.Save())
	v.click("#tab-jit")
	v.expectRows("#recompiled", []int{0, 3}, "2×|fickle")
	v.enter("#search", "fick")
	v.expectRows("#recompiled", []int{3}, "fickle")
}

func checkMinified(v tour, s *scene) {
	s.dump = s.Dump(0, testkit.PID, jitdump.Header{Pad: 0xDEADBEEF}) // Only V8 gives columns.
	before := strings.Repeat("var é='😀';", 300)                      // Each is 11 columns.
	file := s.WriteFile("min.js", []byte(before+"function hot(){"+strings.Repeat("a();", 500)+"far()}"+before))
	s.dump.Lines(s.now, s.next, jitdump.DebugEntry{Addr: s.next + 2, Line: 1, Discriminator: 5316, File: file})
	hot := s.load("JS:*hot " + file + ":1:3313")
	s.hit(3, 0, hot+4)
	s.hit(1, 0, hot)
	recording := s.Save()
	v.Run(harness.Jitscope, "convert", recording, "-o", "min.jitpack")
	for _, input := range []string{recording, v.Path("min.jitpack")} {
		v.show(input)
		v.click("#tab-code")
		v.expectRows("#source", []int{0, 3}, "25.0%|", "|1", "75.0%|1")
		v.expect("#source", "(code without a line)", "function hot(){a();", "a();far()}")
	}
}

func checkLongFunction(v tour, s *scene) {
	const lines, hottest = 30_000, 21_001
	var source strings.Builder
	var entries []jitdump.DebugEntry
	source.WriteString("function long() {\n")
	for i := 1; i < lines; i++ {
		fmt.Fprintf(&source, "  step(%d);\n", i+1)
	}
	file := s.WriteFile("long.js", []byte(source.String()))
	for i := range lines {
		entries = append(entries, jitdump.DebugEntry{Addr: s.next + uint64(i), Line: int32(i + 1), File: file})
	}
	s.dump.Lines(s.now, s.next, entries...)
	long := s.load("JS:*long "+file+":1:1", slices.Repeat([]byte{0x90}, lines)...)
	for i := 0; i < lines; i += 3 {
		s.hit(1, 0, long+uint64(i))
		s.now-- // In a recording of many seconds, the fresh file would pass for an edited one.
	}
	s.hit(9, 0, long+hottest-1)
	v.show(s.Save())
	countCPU(v.page)
	before := cpuMillis(v.page)
	v.click("#tab-code")
	v.t.Logf("opening took %.0f ms of the page's main thread", cpuMillis(v.page)-before)
	if nodes := eval[int](v.page, `document.querySelectorAll('*').length`); nodes > 20_000 {
		v.t.Errorf("the page has %d elements", nodes)
	}
	v.expect(`#source [tabindex="0"]`, fmt.Sprintf("step(%d)", hottest))
	v.expectInSight(`#source [tabindex="0"]`)
	eval[bool](v.page, `document.querySelector('#source .scroller').scrollTop = 1e9, true`)
	v.settle()
	v.expect("#source tbody tr:last-child", "step(30000)")
	v.expectInSight("#source tbody tr:last-child")
}

func checkIndirectCall(v tour, s *scene) {
	// call rcx; nop
	caller := s.load("JS:*dispatch /app.js:1:1", 0xff, 0xd1, 0x90)
	s.hit(2, 0, s.load("JS:*circle /app.js:5:1"), caller+2)
	s.hit(5, 0, s.load("JS:*square /app.js:9:1"), caller+2)
	v.show(s.Save())
	v.click("#tab-code")
	v.enter("#search", "dispatch")
	v.expect("#machine-code", "call rcx → square, circle")
	v.click("#machine-code .label")
	v.press(kb.ArrowRight + kb.ArrowRight + kb.Enter)
	v.expect("#view-code h2", "circle")
}

func checkFarFunction(v tour, s *scene) {
	main := s.load("JS:*main /app.js:1:1") + 1
	for i := range 150 {
		s.hit(2, 0, s.load(fmt.Sprintf("JS:*f%d /app.js:%d:1", i, i+2)), main)
	}
	s.name(1, "other")
	s.hit(3, 1, s.load("JS:*elsewhere /app.js:900:1"))
	v.show(s.Save())
	v.click("#tab-functions")
	v.click("#function-table tbody tr:nth-child(2)")
	v.click("#callers tbody tr")
	v.expect("#function-table .current", "main")
	v.expectInSight("#function-table .current")
	v.click("#thread summary")
	v.enter("#thread-search", "other")
	v.expect("aside h2", "elsewhere")
}
