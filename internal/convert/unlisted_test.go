package convert_test

import (
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/testkit"
)

func TestUnlistedCodeCountsOnlyItsOwnSamples(t *testing.T) {
	const unlisted = code + 0x1000
	r := testkit.New(t)
	r.Runtime().Load(1, code, 0x10, "hot")
	for ms := range 9 {
		r.Hit(2+float64(ms), pid, code, unlisted+1)
	}
	r.Hit(20, pid, unlisted)
	whole := runWith(t, r, convert.Options{}).Profile
	later := model.Select(whole, model.Filter{Keep: func(i int) bool { return i > 4 }})
	for _, p := range []*model.Profile{whole, later} {
		if d := p.Diagnostics; len(d) != 1 || d[0].Code != "unlisted-code" || d[0].Samples != 1 {
			t.Errorf("got %+v", d)
		}
	}
}

func TestAdviceNamesTheEngine(t *testing.T) {
	for binary, advice := range map[string]string{
		"libpcre2-8.so.0": "if it is PCRE's, record with --call-graph dwarf,65528", "wasmer": "--profiler perfmap",
		"libpypy3.9-c.so": "PYPYLOG=jit-backend-addr:/tmp/perf-%d.map", "postgres": "jit_profiling_support = on",
	} {
		r := testkit.New(t)
		r.Start(0, pid)
		r.Map(0, pid, 0x1000, 0x1000, "/no/such/"+binary, 0)
		r.Hit(1, pid, code)
		result := runWith(t, r, convert.Options{})
		expectWarning(t, result, "no-jit-names", advice)
		expectWarning(t, packed(t, r, result), "no-jit-names", advice)
	}
}

func TestPyPysLogIsReadAsItsMap(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	r.Map(0, pid, 0x1000, 0x1000, "/no/such/pypy3", 0)
	r.PerfMap(pid, `[1b25] {jit-backend-addr
Loop 1 (hot;/my app/a-1.py:7-9~#12 FOR_ITER) has address 0x7e0000000020 to 0x7e0000000040 (bootstrap 0x7e0000000010)
       gc table: 0x7e0000000000
       function: 0x7e0000000010
            end: 0x7e0000000080
[1b26] jit-backend-addr}`+"\r\n"+`[1b27] {jit-backend-addr
bridge out of Guard 0x7f985297b070 has address 0x7e0000000100 to 0x7e0000000120
    jump target: 0x7e0000000100
            end: 0x7e0000000140
Loop 2 (re StrMatchContext [17, 115, 101]) has address 0x7e0000000200 to 0x7e0000000210 (bootstrap 0x7e0000000200)
       function: 0x7e0000000200
            end: 0x7e0000000240
Loop 3 (cut;a.py:1-2~#2 FOR_ITER) has address 0x7e0000000300 to 0x7e0000000310 (bootstrap 0x7e0000000300)
       function: 0x7e0000000300
            end: 0x7e00`)
	for i, offset := range []uint64{0x10, 0x7f, 0x100, 0x200, 0x300} {
		r.Hit(1+float64(i), pid, code+offset)
	}
	result := runWith(t, r, convert.Options{})
	expectFolded(t, result, "vm;hot 2", "vm;PyPy bridge 1", "vm;PyPy loop (re) 1", "vm;[unknown] 1")
	if f := result.Functions[1]; f.File != "/my app/a-1.py" || f.Line != 7 {
		t.Errorf("got %+v", f)
	}
}
