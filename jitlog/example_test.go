package jitlog_test

import (
	"fmt"
	"log"

	"github.com/jitscope/jitscope/jitlog"
)

// Run with JITLOG=dump, this writes /tmp/jit-PID.dump. Otherwise it does nothing.
func Example() {
	jit, err := jitlog.Open(jitlog.Options{})
	if err != nil {
		log.Print(err) // jit is nil, and its methods do nothing
	}
	defer jit.Close()

	code := []byte{0x55, 0x48, 0x89, 0xe5, 0x8d, 0x04, 0x37, 0x5d, 0xc3} // in a JIT, a slice of executable memory
	err = jit.Load(&jitlog.Func{
		Name: "add", Code: code,
		File: "/src/math.x", Lines: []jitlog.Line{{Offset: 0, Line: 3}, {Offset: 4, Line: 4}},
	})
	fmt.Println(err)
	// Output: <nil>
}

func ExampleLog_Move() {
	jit, _ := jitlog.Open(jitlog.Options{})
	defer jit.Close()

	heap := []byte{0, 0, 0, 0xc3}
	f := jitlog.Func{Name: "nothing", Code: heap[3:]}
	fmt.Println(jit.Load(&f))

	copy(heap, f.Code)
	f.Code = heap[:1]
	fmt.Println(jit.Move(&f))
	// Output:
	// <nil>
	// <nil>
}

func ExampleFrame_AppendTable() {
	code := []byte{
		0x53,                   // push rbx
		0x48, 0x83, 0xec, 0x10, // sub rsp, 16
		0xff, 0xd7, // call rdi
		0x48, 0x83, 0xc4, 0x10, // add rsp, 16
		0x5b, // pop rbx
		0xc3, // ret
	}
	const rbx = 3
	frame := jitlog.Frame{Arch: jitlog.AMD64, Steps: []jitlog.Step{
		{End: 1, Op: jitlog.Push, Reg: rbx},
		{End: 5, Op: jitlog.Grow, N: 16},
		{End: 11, Op: jitlog.Free, N: 16},
	}}
	table, err := frame.AppendTable(nil, code) // for Func.Unwind
	fmt.Println(len(table), err)
	// Output: 88 <nil>
}

func ExampleInline() {
	jit, _ := jitlog.Open(jitlog.Options{})
	defer jit.Close()

	// area calls square on line 12 of shapes.x, and has its body from line 3 of math.x.
	area := jitlog.Func{
		Name: "area", Tier: "optimized", File: "/src/shapes.x",
		Code: []byte{0x89, 0xf8, 0x0f, 0xaf, 0xc0, 0xc3}, // mov eax, edi; imul eax, eax; ret
		Lines: []jitlog.Line{
			{Offset: 0, Line: 11}, {Offset: 2, Line: 3, File: "/src/math.x"}, {Offset: 5, Line: 13},
		},
		Inlined: []jitlog.Inline{{Name: "square", Start: 2, End: 5, CallLine: 12}},
	}
	fmt.Println(jit.Load(&area))
	fmt.Println(jit.Unload(&area))
	// Output:
	// <nil>
	// <nil>
}
