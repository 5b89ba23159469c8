//go:build linux && (amd64 || arm64)

package tinyjit

import (
	"fmt"
	"strings"
	"testing"
)

const nested = `
func leaf # a comment
	mul 1103515245
	add 0x12345
	mix 29
end
func main
	repeat 3
		add 1
		repeat 5
			call leaf
		end
	end
end`

func TestCodeComputesWhatTheSourceSays(t *testing.T) {
	want := uint64(7)
	for range 3 {
		want++
		for range 5 {
			want = want*1103515245 + 0x12345
			want ^= want >> 29
		}
	}
	for _, options := range []Options{{}, {Frameless: true}, {Inline: true}} {
		p, err := Compile(nested, options)
		if err != nil {
			t.Fatal(err)
		}
		if inlined := p.Functions[1].Inlined; (len(inlined) == 1) != options.Inline {
			t.Errorf("%+v: the inlined calls are %+v", options, inlined)
		}
		for moves := range 5 {
			if got := p.Call(7); got != want {
				t.Errorf("%+v, after %d moves: got %#x, want %#x", options, moves, got, want)
			}
			f := p.Functions[moves%2]
			before := address(f.Code)
			p.Move(f)
			if address(f.Code) == before {
				t.Error("Move left the code in place")
			}
			if _, err := f.Frame.AppendTable(nil, f.Code); err != nil {
				t.Errorf("the frame does not describe the code: %v", err)
			}
		}
	}
}

func TestBadProgramsAreRefused(t *testing.T) {
	many := ""
	for i := range maxFunctions + 1 {
		many += fmt.Sprintf("func f%d\nend\n", i)
	}
	for source, want := range map[string]string{
		"":                    "whole function",
		"func f":              "whole function",
		"add 1":               "line 1: add is not allowed",
		"func f\nfunc g":      "line 2: func is not allowed",
		"func f\ncall f\nend": `no function "f"`,
		"func f\nrepeat 0":    `cannot compile "repeat 0"`,
		"func f\nmix 64":      "cannot compile",
		many:                  "too large",
		"func f\n" + strings.Repeat("repeat 2\n", maxLoops+1): "cannot compile",
		"func f\n" + strings.Repeat("mix 2\n", 1000):          "too large",
	} {
		if _, err := Compile(source, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", source, err, want)
		}
	}
}
