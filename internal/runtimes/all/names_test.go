package all_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/runtimes/all"
	"github.com/jitscope/jitscope/internal/runtimes/cpython"
	"github.com/jitscope/jitscope/internal/runtimes/erlang"
	"github.com/jitscope/jitscope/internal/runtimes/mono"
	v8 "github.com/jitscope/jitscope/internal/runtimes/v8"
)

var known = all.Runtimes()

func TestParse(t *testing.T) {
	for symbol, want := range map[string]string{
		"JS:~fib /app/fib.js:1:13":              "fib|/app/fib.js:1|interpreter|true",
		"JS:+'get size /my app/a.js:20:3":       "get size|/my app/a.js:20|maglev|true",
		"JS:o*loop file:///a.mjs:4:1":           "loop|file:///a.mjs:4|turbofan|true",
		"JS:^ node:internal/util:7:9":           "(anonymous)|node:internal/util:7|baseline|true",
		"JS:*made :3:22":                        "made|:3|turbofan|true",
		"JS:*f /a.ts:1:-120":                    "f|/a.ts:1|turbofan|true",
		"JS:~ /a.ts:-1:10":                      "(anonymous)|/a.ts:0|interpreter|true",
		"JS:^next ext:core/a b.js:3:1":          "next|ext:core/a b.js:3|baseline|true",
		"Script:~ /a.js:1:1":                    "(top level)|/a.js:1|interpreter|true",
		"LazyCompile:*old /a.js:8":              "old|/a.js:8|turbofan|true",
		"JS:my-func-12-liftoff":                 "my-func|:0|liftoff|true",
		"Builtin:ArrayPush":                     "ArrayPush|:0|builtin|false",
		"BytecodeHandler:Add":                   "BytecodeHandler:Add|:0|interpreter|false",
		"RegExp.< src: 'a:b' flags: ''":         "RegExp.< src: 'a:b' flags: ''|:0|regexp|false",
		"py::Shop.pay:/srv/a:b.py":              "Shop.pay|/srv/a:b.py:0|python|true",
		"$lists:map/2-CodeInfoPrologue":         "lists:map/2|:0||true",
		"$global::apply_fun_shared":             "global::apply_fun_shared|:0|stub|false",
		"int32[] [Shop] A.B::C(int32)[PreJIT]":  "A.B::C|:0|readytorun|true",
		"void [S] A::M(int32[])[Optimized]":     "A::M|:0|optimized|true",
		"java.lang.String a.B.c(int, long[])":   "a.B.c|:0||true",
		"Interpreter":                           "Interpreter|:0|interpreter|false",
		"julia_hot_leaf_15":                     "hot_leaf|:0||true",
		"jfptr_hot_leaf_16":                     "jfptr_hot_leaf|:0|stub|false",
		"JIT$Shop::pay":                         "Shop::pay|:0|function|true",
		"TRACE-1$pay$4":                         "pay|:0|trace|true",
		"JIT$$interrupt_handler":                "interrupt_handler|:0|stub|false",
		"Shop.Cart:Pay (int,string)":            "Shop.Cart:Pay|:0||true",
		"[0/2]shop.pay:::::L1":                  "shop.pay|:0||true",
		"Ion: pay (https://a.test/b.js:3:14)":   "pay|https://a.test/b.js:3|ion|true",
		"Baseline: b.js:3:14":                   "(anonymous)|b.js:3|baseline|true",
		"VMWrapper: Throw":                      "Throw|:0|stub|false",
		"JSC-FTL: pay#Ab3dEf:[0x1->0x2, 30]":    "pay|:0|ftl|true",
		"JSC-Thunk: call":                       "JSC-Thunk: call|:0|stub|false",
		"a name of no known form (with a note)": "a name of no known form (with a note)|:0||true",
		"py::":                                  "py::|:0||true",

		"instance void [L] L.List`1[[M] M.Item]::Add(!0)[QuickJitted]": "L.List::Add|:0|tier0|true",

		"instance void [P] Shop+<TotalAsync>d__0::MoveNext()[Optimized]": "Shop::TotalAsync|:0|optimized|true",

		"int32 [P] Shop+<>c__DisplayClass0_0::<Total>b__5(int32)[Optimized]": "Shop::lambda in Total|:0|optimized|true",

		"void [P] Shop+<>c+<<Total>b__0_1>d::MoveNext()[Optimized]": "Shop::lambda in Total|:0|optimized|true",

		"int32 [P] Program::<<Main>$>g__Add|0_0(int32)[Optimized]": "Program::Main.Add|:0|optimized|true",

		"class D`2<int32, valuetype [R]S.Decimal> [P] A+B`1[S.Int32]::C()[Optimized]": "A+B::C|:0|optimized|true",

		"$shop:'-render/1-lc$^0/1-0-'/1": "comprehension in shop:render/1|:0||true",

		"$'Elixir.Shop.Cart':'-total/2-fun-0-'/1": "fun in Shop.Cart.total/2|:0||true",

		"$'Elixir.Shop':'empty?'/1":                                "Shop.empty?/1|:0||true",
		"class [L]L.List`1<!!0> [L] L.Lists::Of(int32)[Optimized]": "L.Lists::Of|:0|optimized|true",
	} {
		n := known.Parse(symbol)
		if got := fmt.Sprintf("%s|%s:%d|%s|%t", n.Function, n.File, n.Line, n.Tier.Name, n.Managed); got != want {
			t.Errorf("%q:\n got %s\nwant %s", symbol, got, want)
		}
	}
}

func TestOverloadsDifferButTiersDoNot(t *testing.T) {
	signature := func(symbol string) string { return known.Parse(symbol).Signature }
	if signature("int A.f(int)") == signature("int A.f(long)") {
		t.Error("two overloads have one signature")
	}
	if signature("void [S] A::M(int32)[QuickJitted]") != signature("void [S] A::M(int32)[OptimizedTier1]") {
		t.Error("two tiers have different signatures")
	}
}

func TestOfBinary(t *testing.T) {
	for base, want := range map[string]*runtimes.Runtime{
		"node": v8.Runtime, "libpython3.13.so.1.0": cpython.Runtime, "beam.smp": erlang.Runtime,
		"nodemon": nil, "bundle": nil,
	} {
		if got := known.OfBinary(base); got != want {
			t.Errorf("%s: got %v", base, got)
		}
	}
}

func TestOwnGrammarComesFirst(t *testing.T) {
	for _, symbol := range []string{"Handler:Run ()", "Script:Run ()"} {
		if got, want := known.Led(mono.Runtime).Parse(symbol).Function, strings.TrimSuffix(symbol, " ()"); got != want {
			t.Errorf("%q is read as %q", symbol, got)
		}
	}
}

func TestPatternsAreFound(t *testing.T) {
	for symbol, want := range map[string]string{
		`RegExp:a\/(x+)+q`:                         `a\/(x+)+q`,
		`RegExp.< src: 'a' flags: 'b' flags: 'gi'`: `a' flags: 'b`,
		`RegExp.> src: 'cut by a line end`:         `cut by a line end`,
		`RegExp.of a later form`:                   `of a later form`,
		`JSC-YarrJIT: /a+/`:                        `/a+/`,
		`JS:*RegExp /a.js:1:1`:                     ``,
	} {
		if got := known.Parse(symbol).Pattern; got != want {
			t.Errorf("%q has the pattern %q, want %q", symbol, got, want)
		}
	}
}
