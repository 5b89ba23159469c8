package cpython

import (
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/memory"
	"github.com/jitscope/jitscope/internal/runtimes"
)

func TestCallersMustAddUp(t *testing.T) {
	const base, returnAddress = 0x1000, 0x77
	names := map[*code]string{}
	function := func(name string, size uint64, callers ...*code) *code {
		c := &code{frameSize: size}
		for _, caller := range callers {
			c.addLink(link{caller: caller})
		}
		names[c] = name
		return c
	}
	serve := function("serve", 96)
	price, tax, fee := function("price", 104, serve), function("tax", 120, serve), function("fee", 120, serve)
	sum := function("sum", 80, price, tax, fee)
	running := func(c *code) []frame {
		return []frame{{code: c, at: base + 96, end: base + 96 + c.frameSize}, {code: serve, at: base, end: base + 96}}
	}
	for name, test := range map[string]struct {
		depth         uint64
		sure, lasting []frame
		want          string
	}{
		"one chain fits":           {96 + 104, nil, nil, "sum price serve"},
		"the thread has moved on":  {96 + 104, running(tax), nil, "sum price serve"},
		"none fits":                {96 + 112, nil, nil, "sum ?"},
		"two fit":                  {96 + 120, nil, nil, "sum ? serve"},
		"one of two runs now":      {96 + 120, running(fee), nil, "sum ? serve"},
		"one of two ran all along": {96 + 120, running(fee), running(fee), "sum fee serve"},
		"no room for a caller":     {0, nil, nil, "sum"},
	} {
		p := &runtimes.Process{Memory: memory.New(strings.NewReader("")), Journal: jitcode.NewJournal(nil)}
		r := newReader(p).(*reader)
		r.resumers[returnAddress], names[r.gap(0).code] = false, "?"
		s := search{
			reader: r, evaluator: &evaluator{caller: &runtimes.Level{PC: returnAddress}},
			outer: frame{code: &code{}, end: base}, sure: test.sure, lasting: test.lasting,
		}
		var got []string
		for _, f := range s.run(frame{code: sum, at: base + test.depth}) {
			got = append(got, names[f.code])
		}
		if !slices.Equal(got, strings.Fields(test.want)) {
			t.Errorf("%s: got %v, want %s", name, got, test.want)
		}
	}
}
