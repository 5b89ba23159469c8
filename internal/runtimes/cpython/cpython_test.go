package cpython

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/code/memory"
	"github.com/jitscope/jitscope/internal/runtimes"
)

func TestTrampolinesOnlyOnRequest(t *testing.T) {
	for _, test := range []struct {
		launch runtimes.Launch
		want   string
		caused runtimes.Files
	}{
		{runtimes.Launch{}, "", 0},
		{runtimes.Launch{NoCopies: true}, "", 0},
		{runtimes.Launch{JITLogs: true}, "1", runtimes.Map},
		{runtimes.Launch{Unread: true}, "1", runtimes.Map},
		{runtimes.Launch{JITLogs: true, Args: []string{"python", "-X", "perf"}}, "1", 0},
		{runtimes.Launch{JITLogs: true, Env: []string{"PYTHONPERFSUPPORT=0"}}, "0", 0},
		{runtimes.Launch{JITLogs: true, Env: []string{"PYTHON_PERF_JIT_SUPPORT=0"}}, "1", runtimes.Map},
	} {
		p := runtimes.List{Runtime}.Prepare(test.launch, t.TempDir())
		got, caused := p.Get("PYTHONPERFSUPPORT"), p.Caused(Runtime, p.Launch)
		if got != test.want || caused != test.caused {
			t.Errorf("%+v: PYTHONPERFSUPPORT is %q, and causes %03b", test.launch, got, caused)
		}
	}
}

func TestLineRuns(t *testing.T) {
	table := []byte{
		0x80, 0x00, // one unit on the first line
		0xd9, 0x04, 0x08, // two, a line further
		0x80, 0x11, // one more there
		0xf8,             // one without a line
		0xe8, 0x48, 0x03, // one, 100 lines further
		0xf2, 0x07, 0x00, 0x01, 0x02, // three, 3 lines back
	}
	want := []lineRun{{0, 2, 10}, {2, 8, 11}, {10, 12, 111}, {12, 18, 108}}
	if got := lineRuns(table, 10); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for n := range table {
		if got := lineRuns(table[:n], 10); len(got) > len(want) {
			t.Errorf("%d bytes give %v", n, got)
		}
	}
}

func TestTheLivePlaceIsFound(t *testing.T) {
	const r13, start = 13, 0x1000
	// movzx eax,word [r10]; movzx eax,al; jmp [rbx+rax*8]
	const dispatchByR10 = "410fb702 0fb6c0 ff24c3"
	for name, test := range map[string]struct {
		code string
		want []location
		plus int64
	}{
		"in a register":    {"4d8d5508" + dispatchByR10, []location{{register: r13}}, 8},
		"in a slot":        {"4c8b542418 4983c206" + dispatchByR10, []location{{rsp, true, 0x18}}, 6},
		"after a pop":      {"59 4c8b542418" + dispatchByR10, []location{{rsp, true, 0x20}}, 0},
		"spilt for a call": {"4c892c24 e800000000 4c8b1424" + dispatchByR10, []location{{register: r13}}, 0},
		"past a branch":    {"7401 c3 4d89ea" + dispatchByR10, []location{{register: r13}}, 0},
		"from a frame":     {"4d8b5538" + dispatchByR10, nil, 0},
		"in a loop":        {"ebfe", nil, 0},
	} {
		code, err := hex.DecodeString(strings.ReplaceAll(test.code, " ", ""))
		if err != nil {
			t.Fatal(err)
		}
		fetch := func(addr uint64) []byte { return code[min(addr-start, uint64(len(code))):] }
		var got []location
		found := findDispatch(start, newListing(fetch), func(uint64) bool { return true }, homes{})
		for _, source := range found.sources {
			got = append(got, source.place.location)
			if source.place.plus != test.plus {
				t.Errorf("%s: the opcode is %d bytes on, want %d", name, source.place.plus, test.plus)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestUnknownBuildsAreRefused(t *testing.T) {
	padding := strings.Repeat("\x00", 1024)
	for want, test := range map[string]struct {
		version uint64
		runtime string
	}{
		"version 3.16":    {0x031000f0, "xdebugpy"},
		"alpha or beta":   {0x030f00b1, "xdebugpy"},
		"not as expected": {0x030d00f0, "other"},
	} {
		_, err := layoutOf(memory.New(strings.NewReader(test.runtime+padding)), test.version, 0)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheFrameIsFound(t *testing.T) {
	const r13, r14, field = 13, 14, 0x38
	// movzx eax,byte [r13]; jmp [rbx+rax*8]
	const dispatch = "410fb64500 ff24c3"
	code := func(text string) *listing {
		data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
		if err != nil {
			t.Fatal(err)
		}
		return newListing(func(addr uint64) []byte { return data[min(addr-1, uint64(len(data))):] })
	}
	// Each handler begins with mov [r14+0x38],r13; add r13,2.
	h := findHomes(1, code(strings.Repeat("4d896e38 4983c502"+dispatch, 10)), field)
	if !h.isFound || h.frame.register != r14 || h.place.register != r13 {
		t.Fatalf("the homes are %+v", h)
	}
	slot, anywhere := location{rsp, true, 8}, func(uint64) bool { return true }
	// mov r14,[rsp+8]
	if d := findDispatch(1, code("4c8b742408"+dispatch), anywhere, h); d.sources[0].frame.location != slot {
		t.Errorf("a frame that was spilt gives %+v", d)
	}
	// mov r14,[rsp+8]; movzx ecx,word [r14+0x44]; mov rax,[r14+0x38]; lea r13,[rax+rcx*2]
	d := findDispatch(1, code("4c8b742408 410fb74e44 498b4638 4c8d2c48"+dispatch), anywhere, h)
	if len(d.sources) > 0 || d.next.location != slot {
		t.Errorf("a return gives %+v", d)
	}
}
