package erlang

import (
	"testing"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/runtimes"
)

func TestGeneratedNames(t *testing.T) {
	for symbol, want := range map[string]string{
		"$shop:'-render/1-lc$^0/1-0-'/1":                 "comprehension in shop:render/1",
		"$shop:'-render/1-lbc$^0/2-3-'/2":                "comprehension in shop:render/1",
		"$shop:'-render/1-after$^0/0-0-'/1":              "after in shop:render/1",
		"$shop:'-render/1-anonymous-2-'/3":               "fun in shop:render/1",
		"$shop:'-render/1-Loop/1-5-'/2":                  "fun Loop in shop:render/1",
		"$rand:'-inlined-next/1-'/1":                     "rand:next/1",
		"$'Elixir.Keyword':'-values/1-lists^map/1-1-'/2": "lists:map in Keyword.values/1",
		"$'Elixir.Kernel':'MACRO-def'/3":                 "Kernel.def/2",
		"$'Elixir.Kernel':'-MACRO-use/3-fun-1-'/2":       "fun in Kernel.use/2",
		"$'Elixir.Kernel':'--'/2":                        "Kernel.--/2",
		"$erlang:'-'/1":                                  "erlang:'-'/1",
	} {
		if name, ok := parse(symbol); !ok || name.Function != want || !name.Managed {
			t.Errorf("%s reads as %+v, want %s", symbol, name, want)
		}
	}
}

// A listing is the Source of one piece of code.
type listing struct {
	jitcode.Names
	instructions string
}

func (l listing) Bytes(*jitcode.Code) ([]byte, error) { return []byte(l.instructions), nil }

func TestGateways(t *testing.T) {
	const (
		frame = "\x55\x48\x89\xe5"
		call  = "\xff\xd0"
		otp25 = frame + saveEntry + "\x88" + enterRuntime + "\x80" + call
		otp29 = frame + saveEntry + "\xd0" + enterRuntime + "\xc0" + call
	)
	for _, test := range []struct {
		symbol, instructions string
		want                 runtimes.Gateway
		found                bool
	}{
		{"global::call_light_bif_shared", otp25, runtimes.Gateway{Caller: 8}, true},
		{"global::i_length_body_shared", otp29, runtimes.Gateway{Caller: 16}, true},
		{"global::plus_body_shared", otp25, runtimes.Gateway{}, true}, // There rdx is an operand.
		{"global::call_light_bif_shared", frame + enterRuntime + "\x80" + call, runtimes.Gateway{}, true},
		{"shop:total/1", otp25 + leaveRuntime + "\x58" + call, runtimes.Gateway{}, false},
		{"global::call_light_bif_shared", frame + enterRuntime, runtimes.Gateway{}, false},
		{"$global::call_light_bif_shared", "", runtimes.Gateway{}, false},
		{"$global::process_main", "", runtimes.Gateway{Root: true}, true},
	} {
		source := listing{jitcode.Names{test.symbol}, test.instructions}
		got, found := gateway(&jitcode.Code{Catalog: &jitcode.Catalog{Source: source}}, 1000)
		if got != test.want || found != test.found {
			t.Errorf("%s with % x gives %+v and %t", test.symbol, test.instructions, got, found)
		}
	}
}
