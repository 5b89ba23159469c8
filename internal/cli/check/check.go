// Package check finds what a jitdump or a perf map gets wrong.
package check

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Kind is a kind of fault.
type Kind struct {
	Code string // stable, and listed in docs/checking-dumps.md
	// Loses is true for an error: perf loses names, lines or stacks by it.
	Loses       bool
	Effect, Fix string
}

// Fault is one fault, at a byte offset.
type Fault struct {
	*Kind
	Offset  int64
	Message string
}

// Result is what a check found.
type Result struct {
	Path      string
	Functions int
	Faults    []Fault // by offset
}

// File checks a dump or a map. It fails only if the file is neither, or cannot be read.
func File(f *locate.File, known runtimes.List) (*Result, error) {
	r := &Result{Path: f.Path}
	var err error
	switch Sniff(f) {
	case Dump:
		err = checkDump(r, f, known)
	case Map:
		err = checkMap(r, f)
	case Recording:
		err = errors.New("it is a recording, not a jitdump or a perf map; " +
			"jitscope inspect lists it, and convert reports its faults")
	default:
		err = errors.New("it is not a jitdump or a perf map")
		if f.Size == 0 {
			err = errors.New("it is empty")
		}
	}
	slices.SortStableFunc(r.Faults, func(a, b Fault) int { return cmp.Compare(a.Offset, b.Offset) })
	return r, err
}

func (r *Result) add(kind *Kind, offset int64, format string, args ...any) {
	r.Faults = append(r.Faults, Fault{kind, offset, fmt.Sprintf(format, args...)})
}

// Errors counts the faults that lose data.
func (r *Result) Errors() (n int) {
	for _, f := range r.Faults {
		if f.Loses {
			n++
		}
	}
	return n
}

// Write lists the faults by kind, errors first, and at most perKind of each unless that is 0.
func (r *Result) Write(dst io.Writer, perKind int) error {
	var kinds []*Kind
	faults := map[*Kind][]Fault{}
	for _, loses := range []bool{true, false} {
		for _, f := range r.Faults {
			if f.Loses != loses {
				continue
			}
			if faults[f.Kind] == nil {
				kinds = append(kinds, f.Kind)
			}
			faults[f.Kind] = append(faults[f.Kind], f)
		}
	}
	w := bufio.NewWriter(dst)
	for _, kind := range kinds {
		severity := "warning"
		if kind.Loses {
			severity = "error"
		}
		for i, f := range faults[kind] {
			if i == perKind && perKind > 0 {
				fmt.Fprintf(w, "  and %d more of this kind; --all lists them\n", len(faults[kind])-i)
				break
			}
			fmt.Fprintf(w, "%s[%s] at byte %d: %s\n", severity, kind.Code, f.Offset, model.Printable(f.Message))
		}
		fmt.Fprintf(w, "  effect: %s\n  fix: %s\n\n", kind.Effect, kind.Fix)
	}
	verdict := "no faults"
	if errs := r.Errors(); errs > 0 {
		verdict = count(errs, "error") + ", " + count(len(r.Faults)-errs, "warning")
	} else if len(r.Faults) > 0 {
		verdict = count(len(r.Faults), "warning")
	}
	fmt.Fprintf(w, "%s: %s, %s\n", model.Printable(r.Path), count(r.Functions, "function"), verdict)
	return w.Flush()
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// quote makes a function's name short enough for a message.
func quote(name string) string { return fmt.Sprintf("%.80q", name) }
