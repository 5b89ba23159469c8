// Package tinyjit is a small compiler to x86-64 and arm64 machine code, for the
// demo and the example. It knows nothing of profilers.
//
// A program is a list of functions that stir one number, x, a statement a line:
//
//	func NAME ... end    a function; it can call those above it
//	repeat N ... end     run the statements N times
//	call NAME
//	add N                x += N
//	mul N                x *= N
//	mix N                x ^= x >> N
//
// A comment starts with #.
package tinyjit

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/jitscope/jitscope/jitlog"
)

const (
	maxLoops = 4 // nested, each with its counter in the frame
	// maxFunctions keeps any chain of calls within the stack that enter is sure to have.
	maxFunctions = 12
	maxCodeSize  = 2048
)

// Function is a compiled function.
type Function struct {
	Name  string
	Code  []byte
	Lines []jitlog.Line
	Frame jitlog.Frame
	// Inlined lists the calls that Options.Inline removed.
	Inlined []jitlog.Inline

	body  []statement // without its first and last
	calls []call
}

type statement struct {
	op, arg string
	line    int
}

// A call is an instruction that is patched once its target has an address.
type call struct {
	end    int
	target *Function
}

// A backend appends the instructions of one instruction set.
type backend interface {
	prologue(code []byte, pointer bool) ([]byte, jitlog.Frame)
	epilogue(code []byte, pointer bool) []byte
	arithmetic(code []byte, op string, n uint32) []byte
	loopStart(code []byte, depth int, count uint32) []byte
	loopEnd(code []byte, depth, top int) []byte
	call(code []byte) []byte
	// link points the call that ends code at distance bytes from that end.
	link(code []byte, distance int)
}

var backends = map[string]backend{"amd64": amd64{}, "arm64": arm64{}}

// Options controls Compile.
type Options struct {
	// Frameless leaves out the frame pointer.
	Frameless bool
	// Inline replaces each call of a function that calls no other by its body.
	Inline bool
}

type compiler struct {
	backend
	Options
	done  []*Function
	f     *Function // the one that is open
	loops []int     // the top of each open loop
}

// Compile compiles a program into executable memory.
func Compile(source string, options Options) (*Program, error) {
	c := compiler{backend: backends[runtime.GOARCH], Options: options}
	if c.backend == nil || runtime.GOOS != "linux" {
		return nil, fmt.Errorf("this JIT needs Linux on x86-64 or arm64, not %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	for i, text := range strings.Split(source, "\n") {
		text, _, _ = strings.Cut(text, "#")
		if words := strings.Fields(text); len(words) > 0 {
			s, f := statement{words[0], strings.Join(words[1:], " "), i + 1}, c.f
			if err := c.statement(s.op, s.arg, s.line); err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
			if f != nil && f == c.f {
				f.body = append(f.body, s)
			}
		}
	}
	if c.f != nil || len(c.done) == 0 {
		return nil, errors.New("a program must end with a whole function")
	}
	return load(c.done, c.backend)
}

func (c *compiler) statement(op, arg string, line int) error {
	if (op == "func") != (c.f == nil) {
		return fmt.Errorf("%s is not allowed here", op)
	}
	if op == "func" {
		c.f = &Function{Name: arg}
	}
	f := c.f
	f.Lines = append(f.Lines, jitlog.Line{Offset: len(f.Code), Line: line})
	n, err := strconv.ParseUint(arg, 0, 31)
	switch last := len(c.loops) - 1; {
	case len(f.Code) > maxCodeSize || len(c.done) == maxFunctions:
		return errors.New("the program is too large")
	case op == "func" && arg != "":
		f.Code, f.Frame = c.prologue(nil, !c.Frameless)
	case op == "end" && last >= 0:
		f.Code, c.loops = c.loopEnd(f.Code, last, c.loops[last]), c.loops[:last]
	case op == "end":
		f.Code = c.epilogue(f.Code, !c.Frameless)
		c.done = append(c.done, f)
		c.f = nil
	case op == "call":
		target := find(c.done, arg)
		if target == nil {
			return fmt.Errorf("there is no function %q above", arg)
		}
		if c.Inline && len(target.calls)+len(target.Inlined) == 0 {
			return c.inline(target, line)
		}
		f.Code = c.call(f.Code)
		f.calls = append(f.calls, call{len(f.Code), target})
	case err == nil && op == "repeat" && n > 0 && len(c.loops) < maxLoops:
		f.Code = c.loopStart(f.Code, len(c.loops), uint32(n))
		c.loops = append(c.loops, len(f.Code))
	case err == nil && (op == "add" || op == "mul" || op == "mix" && n < 64):
		f.Code = c.arithmetic(f.Code, op, uint32(n))
	default:
		return fmt.Errorf("cannot compile %q", strings.TrimSpace(op+" "+arg))
	}
	return nil
}

func (c *compiler) inline(target *Function, line int) error {
	f := c.f
	in := jitlog.Inline{Name: target.Name, Start: len(f.Code), CallLine: line}
	f.Lines = f.Lines[:len(f.Lines)-1] // The call has no code of its own.
	for _, s := range target.body {
		if err := c.statement(s.op, s.arg, s.line); err != nil {
			return err
		}
	}
	in.End = len(f.Code)
	f.Inlined = append(f.Inlined, in)
	return nil
}

func find(functions []*Function, name string) *Function {
	if i := slices.IndexFunc(functions, func(f *Function) bool { return f.Name == name }); i >= 0 {
		return functions[i]
	}
	return nil
}
