// Command tinyjit is a small JIT that logs its code with package jitlog.
//
//	go build ./examples/tinyjit
//	jitscope record -- ./tinyjit
//
// It compiles program.tiny, runs it for 1.5 s, and moves hot_leaf midway.
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"log"
	"os"
	"path"
	"runtime"
	"time"

	"github.com/jitscope/jitscope/internal/cli/demo/tinyjit"
	"github.com/jitscope/jitscope/jitlog"
)

//go:embed program.tiny
var source string

func main() {
	frameless := flag.Bool("frameless", false, "compile without frame pointers, and log unwind tables")
	flag.Parse()
	program, err := tinyjit.Compile(source, tinyjit.Options{Frameless: *frameless})
	if err != nil {
		log.Fatal(err)
	}

	// A real runtime passes the zero Options, and logs only if $JITLOG says so.
	options := jitlog.Options{}
	if os.Getenv("JITLOG") == "" {
		options.Mode = jitlog.Dump
	}
	// If this fails, jit is nil and does nothing.
	jit, err := jitlog.Open(options)
	warn(err)
	defer jit.Close()

	_, self, _, _ := runtime.Caller(0)
	funcs := make([]jitlog.Func, len(program.Functions))
	for i, f := range program.Functions {
		funcs[i] = jitlog.Func{
			Name: f.Name, Code: f.Code, File: path.Join(path.Dir(self), "program.tiny"), Lines: f.Lines,
		}
		if *frameless {
			funcs[i].Unwind, err = f.Frame.AppendTable(nil, f.Code)
			funcs[i].Room = tinyjit.Room
			warn(err)
		}
	}
	warn(jit.LoadAll(funcs))
	x := program.Run(1, 750*time.Millisecond)

	hotLeaf := program.Functions[0]
	program.Move(hotLeaf)
	funcs[0].Code = hotLeaf.Code
	warn(jit.Move(&funcs[0]))
	fmt.Printf("x = %#x\n", program.Run(x, 750*time.Millisecond))
}

// warn reports a failure to log, which is no reason to stop the program.
func warn(err error) {
	if err != nil {
		log.Print(err)
	}
}
