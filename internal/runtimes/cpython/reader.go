package cpython

import (
	"fmt"

	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

const evaluatorSymbol = "_PyEval_EvalFrameDefault"

var (
	generatorTypes = []string{"PyGen_Type", "PyCoro_Type", "PyAsyncGen_Type"}
	symbols        = append([]string{
		"Py_Initialize", "Py_Version", "_PyRuntime", "PyCode_Type", "PyUnicode_Type", evaluatorSymbol,
	}, generatorTypes...)
)

// A reader implements runtimes.Reader and runtimes.Teller.
type reader struct {
	codes
	// isLauncher is set if the executable leaves the interpreter to a library.
	isLauncher bool
	binary     string
	addresses  map[string]uint64

	runtime uint64
	// These are of the function that runs bytecode.
	evaluator, evaluatorSize, frameSize uint64
	listing                             *listing
	dispatches                          map[uint64]dispatch
	homes                               homes
	// resumers says of the places that call it whether they resume a generator.
	resumers map[uint64]bool
	stubs    map[uint64]runtimes.KnownPlace

	threads map[int32]*thread
	owed    map[line]int
	scratch scratch
	joined  []frame
	told    []facts.Frame
	// Of so many samples in Python code, some got no innermost function.
	samples, unnamed int
	// chainRoom spares each search its allocations.
	chainRoom [longestChain + 1]frame
}

func newReader(p *runtimes.Process) runtimes.Reader {
	const longestInstruction = 15
	return &reader{
		listing:    newListing(func(addr uint64) []byte { return p.Memory.Bytes(addr, longestInstruction) }),
		codes:      codes{Process: p, byObject: map[uint64]*code{}},
		dispatches: map[uint64]dispatch{}, threads: map[int32]*thread{},
		owed: map[line]int{}, resumers: map[uint64]bool{}, stubs: map[uint64]runtimes.KnownPlace{},
	}
}

func (r *reader) findInterpreter() {
	if !r.isLauncher {
		r.binary, r.addresses = "python", r.Addresses("python", symbols...)
		r.isLauncher = r.addresses != nil && r.addresses["Py_Initialize"] == 0
	}
	if r.addresses["Py_Initialize"] == 0 {
		// libpython3.so only leads to the library of a version.
		r.binary, r.addresses = "libpython3.", r.Addresses("libpython3.", symbols...)
	}
	if r.addresses != nil && r.addresses["Py_Initialize"] == 0 {
		r.binary, r.addresses = "libpython3.1", r.Addresses("libpython3.1", symbols...)
	}
}

// Begin waits for the interpreter to be mapped, and then learns its layout.
func (r *reader) Begin() error {
	r.epoch++
	if r.layout.minor != 0 {
		return nil
	}
	if r.addresses["Py_Initialize"] == 0 {
		r.findInterpreter()
	}
	at := r.addresses
	if at["Py_Initialize"] == 0 {
		return nil
	}
	if len(at) < len(symbols) {
		return unknownBuild("it is older than 3.11")
	}
	version := r.Memory.Uint(at["Py_Version"], 4)
	// The process has ended, or the loader has not mapped all of the file yet.
	if version == 0 || !r.isMapped(at["PyCode_Type"]) {
		return nil
	}
	faults := r.Memory.Faults()
	found, err := layoutOf(r.Memory, version, at["_PyRuntime"])
	if r.Memory.Faults() > faults {
		return nil
	}
	if err != nil {
		return err
	}
	r.layout, r.runtime, r.codeType, r.stringType = found, at["_PyRuntime"], at["PyCode_Type"], at["PyUnicode_Type"]
	r.evaluator, r.evaluatorSize = at[evaluatorSymbol], r.SymbolSize(r.binary, evaluatorSymbol)
	return nil
}

// StubAt implements runtimes.Teller. Trampolines are never freed.
func (r *reader) StubAt(addr uint64, arch string) runtimes.KnownPlace {
	place, known := r.stubs[addr]
	if known {
		return place
	}
	for _, code := range trampolines[arch] {
		for offset := range uint64(len(code)) {
			if string(r.Memory.Bytes(addr-offset, uint64(len(code)))) == code {
				place = runtimes.KnownPlace{Code: code, Offset: offset}
			}
		}
	}
	r.stubs[addr] = place
	return place
}

// Code implements runtimes.Reader. No machine code is read.
func (*reader) Code(uint64) {}

// Ran implements runtimes.Reader.
func (*reader) Ran(uint64) {}

// Object implements runtimes.Reader.
func (*reader) Object(uint64) {}

// ThreadName implements runtimes.Reader. Python keeps the names of threads among the program's data.
func (*reader) ThreadName(int32, string) string { return "" }

// Finish warns if many samples have no Python function.
func (r *reader) Finish(int, int) {
	const fewest, tolerated = 100, 10
	if r.samples < fewest || r.unnamed*tolerated < r.samples {
		return
	}
	fix := "record on a machine with a free CPU; from 3.12 on, --jit-logs with --no-read-memory " +
		"names every caller, but can harm the program"
	if !r.HasCopies {
		fix = "leave out --stacks fp, since only a stack copy shows which function called native code"
	}
	r.Warn(model.Diagnostic{
		Code: "unknown-callers", Fix: fix,
		Message: fmt.Sprintf("%d%% of the samples of CPython in process %d stand under [unknown caller]",
			100*r.unnamed/r.samples, r.PID),
	})
}

// isMapped reports whether a static object is in memory yet. Its first words can be 0 in a free-threaded build.
func (r *reader) isMapped(object uint64) bool {
	return r.Memory.Word(object)|r.Memory.Word(object+8) != 0
}
