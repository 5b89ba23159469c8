package convert_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/model/compare"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/testkit"
)

func TestAMapNamesOnlyWhatItsOrderProves(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	r.PerfMap(pid, strings.Join([]string{
		"7e0000000000 10 old", "7e0000000000 10 new", "7e0000000100 10 later",
		"7e0000000200 10 JS:~f /a.js:1:1", "7e0000000200 10 JS:*f /a.js:1:1",
		"7e0000000300 10 a", "7e0000000300 10 b", "7e0000000300 10 c", "7e0000000400 10 same",
		"7e0000000400 10 same", "",
	}, "\n"))
	for ms, offset := range []uint64{0, 0x100, 0, 0x200, 0x300, 0x400, 0x300} {
		r.Hit(1+float64(ms), pid, code+offset)
	}
	result := expectStacks(t, r, "?", "later", "new", "?", "?", "same", "c")
	expectFolded(t, result, "vm;old or new 1", "vm;later 1", "vm;new 1", "vm;f 1", "vm;a or 2 others 1",
		"vm;same 1", "vm;c 1")
	if d := expectWarning(t, result, "ambiguous-map", "jitdump"); d.Samples != 2 {
		t.Errorf("%d samples affected, want 2", d.Samples)
	}
}

func TestARecordedMapHasTimes(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	r.PerfMap(pid, "7e0000000000 10 a\n7e0000000000 10 b\n")
	r.MapTimes(pid, locate.Growth{Latest: testkit.At(5), Size: 18}, locate.Growth{
		Earliest: testkit.At(20), Latest: testkit.At(30), Size: 36,
	})
	for _, ms := range []float64{1, 19, 25, 30} {
		r.Hit(ms, pid, code)
	}
	expectFolded(t, expectStacks(t, r, "a", "a", "?", "b"), "vm;a 2", "vm;a or b 1", "vm;b 1")
}

func TestAnUnknownClockIsRelatedByEvidence(t *testing.T) {
	for _, drift := range []float64{1, 1.0004, 0.9996} {
		r := testkit.New(t)
		r.Event.Flags &^= perfdata.FlagUseClockID
		d := r.Runtime()
		stamp := func(ms float64) float64 { return 77_000 + ms*drift }
		d.Load(stamp(1), code+0x100, 0x10, "start")
		r.Hit(1.5, pid, code+0x100)
		var want []string
		for i := range 100 {
			at, name := 100*float64(i+1), fmt.Sprint("f", i)
			d.Load(stamp(at), code, 0x10, name)
			r.Hit(at+0.01, pid, code)
			r.Hit(at+50, pid, code)
			want = append(want, "?", name)
		}
		want[0] = "f0" // Nothing else can have been there.
		expectStacks(t, r, append([]string{"start"}, want...)...)
	}
}

func TestACutLineIsMarked(t *testing.T) {
	for _, end := range []string{"", "\x00\x00\x00", "\x00\n"} {
		r := testkit.New(t)
		r.Start(0, pid)
		r.PerfMap(pid, "7e0000000000 10 whole\r\n7e0000000010 10 par"+end)
		r.Hit(1, pid, code+0x10, code+1)
		result := expectStacks(t, r, "par < whole")
		expectFolded(t, result, "vm;whole;par… 1")
		expectWarning(t, result, "cut-map", "no end")
	}
}

func TestEveryShareWeighsByPeriod(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, code, 0x10, "often")
	d.Load(1, code+0x10, 0x10, "heavy")
	r.Map(1, pid, 0x1000, 0x1000, "/no/such/gone.so", 0)
	for ms := range 70 {
		r.HitFor(3, 2+float64(ms), pid, code)
	}
	for ms := range 30 {
		r.HitFor(693, 100+float64(ms), pid, code+0x10, 0x1001)
	}
	result := runWith(t, r, convert.Options{})
	expectFolded(t, result, "vm;often 1", "vm;[gone.so];heavy 99")
	var text strings.Builder
	runs := []*model.Profile{result.Profile}
	err := errors.Join(report.Summary(&text, result.Profile, report.Shape{}), report.Warnings(&text, result.Profile),
		report.Annotate(&text, result.Profile, report.Find(result.Profile, "heavy")[0], false),
		(&report.Diff{Result: compare.Compare(runs, runs, compare.Auto)}).Write(&text))
	for _, want := range []string{
		"1.0%    1.0%  often", "(99.0% of samples)", "99 samples of cpu-clock in it (99.0%)", "99.0%   99.0%  heavy",
	} {
		if err != nil || !strings.Contains(text.String(), want) {
			t.Errorf("want %q, got %v and:\n%s", want, err, &text)
		}
	}
}

func TestLinesAreCountedAsTheRuntimeDoes(t *testing.T) {
	const text = "one\rtwo\u2028three\r\nhot\n"
	for name, want := range map[string]int{"JS:*hot FILE:4:1": 4, "py::hot:FILE": 3} {
		r := testkit.New(t)
		file := r.WriteFile("app.js", []byte(text))
		r.Runtime().Load(1, code, 0x10, strings.ReplaceAll(name, "FILE", file))
		r.Hit(2, pid, code)
		source, err := runWith(t, r, convert.Options{}).Sources.Read(file)
		if err != nil || len(source.Lines) != want || source.Lines[want-1] != "hot" {
			t.Errorf("%s: got %v, %v", name, source, err)
		}
	}
}

func TestSourceEditedAfterItWasReadIsNotShown(t *testing.T) {
	start := time.Now().Add(-time.Hour)
	// The program starts at 0, and loads the file after 10 s.
	for written, shown := range map[time.Duration]bool{
		-time.Second: true, 5 * time.Second: true, 11 * time.Second: false, time.Minute: false,
	} {
		r := testkit.New(t)
		r.Info.WallTime, r.Info.ClockTime = uint64(start.UnixNano()), testkit.At(0)
		file, d := r.WriteFile("app.js", []byte("hot\n")), r.Runtime()
		d.Load(10_000, code+0x10, 0x10, "Script:~ "+file+":1:1")
		d.Load(20_000, code, 0x10, "JS:*hot "+file+":1:1")
		r.Hit(21_000, pid, code)
		if err := os.Chtimes(file, time.Time{}, start.Add(written)); err != nil {
			t.Fatal(err)
		}
		if _, err := runWith(t, r, convert.Options{}).Sources.Read(file); (err == nil) != shown {
			t.Errorf("written after %v: %v", written, err)
		}
		source, err := runWith(t, r, convert.Options{SymbolDirs: []string{r.Dir}}).Sources.Read(file)
		if err != nil || source.Modified == shown {
			t.Errorf("written after %v, in a named folder: %v, %v", written, source, err)
		}
	}
}
