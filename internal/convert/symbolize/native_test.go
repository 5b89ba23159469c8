package symbolize

import (
	"testing"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/debuginfo"
	"github.com/jitscope/jitscope/internal/format/objfile"
)

func TestSymbolsAndTheirSourceFunctions(t *testing.T) {
	c := func(name string) debuginfo.Function { return debuginfo.Function{Name: name, File: "/a.c", Line: 1} }
	for _, test := range []struct {
		symbol       string
		source       debuginfo.Function
		want         string
		sameAsInline bool
	}{
		{"parse.isra.0.cold", c("parse"), "parse", true},
		{"malloc", c("__libc_malloc"), "malloc", true},
		{"memcpy@@GLIBC_2.14", c("memcpy"), "memcpy", true},
		{"index", c("strchr"), "index", false},
		{"_ZN12_GLOBAL__N_13runEi.part.0", c("run"), "(anonymous namespace)::run", true},
		{"_ZN1AC1Ev", debuginfo.Function{Name: "A", Linkage: "_ZN1AC4Ev", File: "/a.cc"}, "A::A", true},
		{"_Z6foldedv", debuginfo.Function{Name: "kept", Linkage: "_Z4keptv", File: "/a.cc"}, "folded", false},
		{
			"_ZN3std2rt5start17h0123456789abcdefE.llvm.77", debuginfo.Function{
				Linkage: "_ZN3std2rt5start17h0123456789abcdefE", File: "/rt.rs",
			}, "std::rt::start", true,
		},
	} {
		n := nativeNamer{binary: &image.Binary{Name: "app"}, functions: map[debuginfo.Function]*sourceFunction{}}
		got := n.outOfLine(objfile.Symbol{Name: test.symbol}, []debuginfo.Frame{{Function: test.source}})
		if same := got.identity == n.shared(test.source).function.identity; got.name != test.want ||
			same != test.sameAsInline {
			t.Errorf("%s is %q, and the same as its inlined copies: %v", test.symbol, got.name, same)
		}
	}
}

func TestInstancesKeepTheirOwnNames(t *testing.T) {
	n := nativeNamer{binary: &image.Binary{Name: "app"}, functions: map[debuginfo.Function]*sourceFunction{}}
	frames := []debuginfo.Frame{{Function: debuginfo.Function{Name: "get", File: "/a.h", Line: 1}}}
	for symbol, want := range map[string]string{"_ZN1AIiE3getEv": "A<int>::get", "_ZN1AIlE3getEv": "A<long>::get"} {
		if got := n.outOfLine(objfile.Symbol{Name: symbol}, frames); got.name != want {
			t.Errorf("%s is %q", symbol, got.name)
		}
	}
}
