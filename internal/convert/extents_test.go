package convert_test

import (
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

// These tests are of runtimes that announce code with the wrong extent, or one function several times.

func dumpOf(r *testkit.Recording, binary string) *testkit.Dump {
	d := r.Runtime()
	r.Map(0, pid, 0x40_0000, 4096, "/missing/"+binary, 0)
	return d
}

func TestErlangsHeaderIsPartOfItsFunction(t *testing.T) {
	r := testkit.New(t)
	d := dumpOf(r, "beam.smp")
	d.Load(1, code, 48, "shop:total/1-CodeInfoPrologue")
	d.Lines(1, code+48, jitdump.DebugEntry{Addr: code + 48, File: "shop.erl", Line: 7})
	d.Load(1, code+48, 64, "shop:total/1")
	r.Hit(2, pid, code+0x28)
	r.Hit(3, pid, code+56)
	result := expectStacks(t, r, "shop:total/1@shop.erl:7", "shop:total/1@shop.erl:7")
	expectFolded(t, result, "vm;shop:total/1 2")
	compilations := 0
	result.Code.Compilations(func(model.Compilation) { compilations++ })
	if compilations != 1 {
		t.Errorf("it was compiled %d times", compilations)
	}
}

func TestDotnetsResolveStubIsLongerThanItSays(t *testing.T) {
	const resolve, lookup = "stub GenerateResolveStub<GenerateResolveStub>", "stub<7> GenerateLookupStub<A>"
	r := testkit.New(t)
	d := dumpOf(r, "libcoreclr.so")
	d.Load(1, code, 24, resolve)
	d.Load(1, code+0x100, 24, lookup)
	for i, offset := range []uint64{0x18, 0x43, 0x63, 0x70, 0x100, 0x120} {
		r.Hit(float64(2+i), pid, code+offset)
	}
	result := expectStacks(t, r, resolve, resolve, resolve, "?", lookup, "?")
	expectFolded(t, result, "vm;stub ResolveStub 3", "vm;[unknown] 2", "vm;stub A 1")
}

func TestInstancesForOtherTypesAreNotRecompilations(t *testing.T) {
	const generic, plain = "!!0 [A] P::First(!!0[])[OptimizedTier1]", "void [A] P::Run()[OptimizedTier1]"
	r := testkit.New(t)
	d := r.Runtime()
	for i, name := range []string{"julia_sum_1", "julia_sum_2", generic, generic, plain, plain} {
		addr := code + 0x100*uint64(i)
		d.Load(float64(2*i+1), addr, 64, name)
		r.Hit(float64(2*i+2), pid, addr)
	}
	result := runWith(t, r, convert.Options{})
	expectFolded(t, result, "vm;sum 2", "vm;P::First 2", "vm;P::Run 2")
	repeats := report.Repeats(result.Profile, report.Compilations(result.Profile))
	if !slices.Equal(repeats, []bool{false, false, false, false, false, true}) {
		t.Errorf("the repeats are %v", repeats)
	}
}
