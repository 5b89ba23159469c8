package julia

import (
	"fmt"
	"testing"
)

func TestNamesInImages(t *testing.T) {
	for _, test := range []struct{ symbol, file, want string }{
		{"julia_sin_57937.2", "special/trig.jl", "sin ./special/trig.jl true"},
		{"julia_pushNOT._7789.autoinit_trampoline", "", "push!  true"},
		{"julia_EQ.EQ._1", "/app/a.jl", "== /app/a.jl true"},
		{"julia_toUTF8NOT._1", "", "toUTF8!  true"},
		{"julia_XLT._1", "", "X<  true"},
		{"julia_CE.B1._1", "", "α  true"},
		{"japi1_YY.sprintYY.437_10863.1", "", "sprint  true"},
		{"julia_YY._growendNOT.YY.YY.0_3827.1", "", "closure in _growend!  true"},
		{"julia_YY.105_17554.2", "", "(anonymous)  true"},
		{"*;", "float.jl", "* ./float.jl true"},
		{"#ParseStream#20;", "", "ParseStream  true"},
		{"jfptr_sin_57938.1", "", "jfptr_sin  false"},
		{"tojlinvoke84635.1", "", "tojlinvoke  false"},
		{"julia_typeinf_7.2", "/share/julia/Compiler/src/t.jl", "typeinf /share/julia/Compiler/src/t.jl false"},
		{"julia_init", "init.c", ""},
		{"jpeg_idct_16", "", ""},
	} {
		got := ""
		if name, ok := parseImage(test.symbol, test.file); ok {
			got = fmt.Sprintf("%s %s %t", name.Function, name.File, name.Managed)
		}
		if got != test.want {
			t.Errorf("%s reads as %q, want %q", test.symbol, got, test.want)
		}
	}
}

func TestOwnSource(t *testing.T) {
	const share = "/opt/j/share/julia/"
	for file, want := range map[string]string{
		"./float.jl":                              share + "base/float.jl",
		"../../../../home/me/a.jl":                share + "base/home/me/a.jl",
		"../usr/share/julia/Compiler/src/a.jl":    share + "Compiler/src/a.jl",
		"/ci/usr/share/julia/stdlib/v1.12/A/a.jl": share + "stdlib/v1.12/A/a.jl",
		"/home/me/float.jl":                       "",
		"REPL[1]":                                 "",
	} {
		if got := ownSource("/opt/j/lib/libjulia.so.1.12", file); got != want {
			t.Errorf("%s is looked for at %q, want %q", file, got, want)
		}
	}
	if got := ownSource("/usr/lib/libc.so.6", "./float.jl"); got != "" {
		t.Errorf("another library leads to %s", got)
	}
}
