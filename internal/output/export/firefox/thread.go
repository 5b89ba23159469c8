package firefox

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// A thread holds the tables of the thread being written. In this version of
// the format, each has its own.
type thread struct {
	calls, frames, functions, symbols, modules subset
	frameRows                                  []frameRow
	strings                                    []string
	stringIndex                                map[string]int
	symbolNames                                int // where they start in strings
}

// fresh writes the index of a string that is unlikely to be in the table already.
func (w *writer) fresh(s string) {
	w.number(int64(len(w.strings)))
	w.strings = model.Append(w.strings, s)
}

func (w *writer) str(s string) {
	i, seen := w.stringIndex[s]
	if !seen {
		i = len(w.strings)
		w.stringIndex[s] = i
		w.strings = append(w.strings, s)
	}
	w.number(int64(i))
}

// writeThread writes each table after all those that refer to it, by when its rows are known.
func (w *writer) writeThread(samples []int32) {
	p := w.p
	w.calls.reset(p.Calls.Len())
	w.frames.reset(len(p.Frames))
	w.functions.reset(len(p.Functions))
	w.symbols.reset(len(p.Symbols))
	w.modules.reset(len(p.Modules))
	w.strings, w.stringIndex = w.strings[:0], map[string]int{}
	w.threadHead(samples)
	w.sampleTable(samples)
	w.stackTable()
	w.frameTable()
	w.functionTable()
	w.symbolTable()
	w.markers()
	w.column("stringArray", len(w.strings), func(i int) { w.text(w.strings[i]) })
	w.raw("}")
}

func (w *writer) threadHead(samples []int32) {
	var t model.Thread
	var process model.Process
	row := int32(0)
	if len(samples) > 0 {
		row = w.p.Samples.Thread[samples[0]]
		t = w.p.Threads[row]
		process = w.p.Processes[t.Process]
	}
	w.raw(`{"processType":"default","pausedRanges":[],"name":`)
	w.text(cmp.Or(t.Name, "[unknown]"))
	w.raw(`,"processName":`)
	w.text(cmp.Or(process.Name, t.Name))
	w.raw(`,"isMainThread":`)
	w.flag(t.TID == process.PID)
	w.raw(`,"pid":`)
	w.text(w.id(idKey{false, process.PID, t.Process}))
	w.raw(`,"tid":`)
	w.text(w.id(idKey{true, t.TID, row}))
	w.lifetime("processStartupTime", "processShutdownTime", process.Start, process.End)
	w.lifetime("registerTime", "unregisterTime", t.Start, t.End)
}

func (w *writer) lifetime(startKey, endKey string, start, end uint64) {
	w.raw(`,"` + startKey + `":`)
	w.time(max(start, w.zero))
	w.raw(`,"` + endKey + `":`)
	if end == 0 {
		w.raw("null")
	} else {
		w.time(end)
	}
}

func (w *writer) sampleTable(samples []int32) {
	p := w.p
	// Short loops let the cache misses of several samples overlap.
	leaves := make([]int32, len(samples))
	for i, sample := range samples {
		leaves[i] = p.Call(int(sample))
	}
	w.numberCalls(leaves)
	for i, leaf := range leaves {
		leaves[i] = w.calls.add(leaf)
	}
	w.table("samples", len(samples))
	w.column("stack", len(samples), func(i int) { w.index(leaves[i]) })
	w.column("time", len(samples), func(i int) { w.time(p.Samples.Time[samples[i]]) })
	if p.Events[p.Meta.Event].Varies {
		w.column("weight", len(samples), func(i int) { w.weight(samples[i]) })
	} else {
		w.raw(`,"weight":null`)
	}
	w.raw(`,"weightType":"samples"}`)
}

// numberCalls adds the calls on the way to some leaves, each after its caller.
func (w *writer) numberCalls(leaves []int32) {
	parents := w.p.Calls.Parent
	if 64*len(leaves) < len(parents) {
		var missing []int32
		for _, call := range leaves {
			for missing = missing[:0]; call != model.None && w.calls.local[call] == 0; call = parents[call] {
				missing = append(missing, call)
			}
			for _, call := range slices.Backward(missing) {
				w.calls.add(call)
			}
		}
		return
	}
	// For a busy thread, sweeps of the whole tree cost less than those jumps. Entry 0 stands for None.
	used := make([]byte, 1+len(parents))
	for _, call := range leaves {
		used[1+call] = 1
	}
	for call, parent := range slices.Backward(parents) {
		used[1+parent] |= used[1+call]
	}
	for call, mark := range used[1:] {
		if mark != 0 {
			w.calls.add(int32(call))
		}
	}
}

func (w *writer) stackTable() {
	p, rows := w.p, w.calls.rows
	frames := make([]int32, len(rows))
	for i, row := range rows {
		frames[i] = w.frames.add(p.Calls.Item[row])
	}
	w.gatherFrames()
	w.table("stackTable", len(rows))
	w.column("prefix", len(rows), func(i int) { w.index(w.calls.add(p.Calls.Parent[rows[i]])) })
	w.column("frame", len(rows), func(i int) { w.index(frames[i]) })
	w.column("category", len(rows), func(i int) { w.index(w.frameRows[frames[i]].category) })
	w.constant("subcategory", len(rows), "0")
	w.raw("}")
}

// A frameRow is what is written of a frame.
// The frames lie scattered, so each is visited once, and not for every column.
type frameRow struct {
	address                                         int64
	function, depth, category, symbol, line, column int32
}

func (w *writer) gatherFrames() {
	p := w.p
	w.frameRows = slices.Grow(w.frameRows[:0], len(w.frames.rows))
	for _, i := range w.frames.rows {
		f := &p.Frames[i]
		site := &p.Sites[f.Site]
		row := frameRow{
			w.address(site), w.functions.add(f.Function), f.Depth, w.categoryOf[f.Site],
			w.symbols.add(site.Symbol), 0, 0,
		}
		// The viewer takes a line to be in its function's file, so one from another file is left out.
		if (f.Line > 0 || f.Column > 0) && f.File == p.Functions[f.Function].File {
			row.line, row.column = f.Line, f.Column
		}
		w.frameRows = append(w.frameRows, row)
	}
}

func (w *writer) frameTable() {
	rows, n := w.frameRows, len(w.frameRows)
	w.table("frameTable", n)
	w.column("func", n, func(i int) { w.index(rows[i].function) })
	w.column("address", n, func(i int) { w.number(rows[i].address) })
	w.column("inlineDepth", n, func(i int) { w.index(rows[i].depth) })
	w.column("category", n, func(i int) { w.index(rows[i].category) })
	w.constant("subcategory", n, "0")
	w.column("nativeSymbol", n, func(i int) { w.index(rows[i].symbol) })
	w.constant("innerWindowID", n, "null")
	w.constant("implementation", n, "null")
	w.column("line", n, func(i int) { w.positive(int64(rows[i].line)) })
	w.column("column", n, func(i int) { w.positive(int64(rows[i].column)) })
	w.raw("}")
}

// relative returns an address within a library, or -1 if a double cannot hold it.
func relative(addr uint64) int64 {
	if addr >= 1<<53 {
		return -1
	}
	return int64(addr)
}

func (w *writer) address(site *model.Site) int64 {
	switch {
	case site.Kind == model.JIT && site.Symbol != model.None:
		return relative(w.starts[site.Symbol] + site.Offset)
	case site.Kind == model.Native || site.Kind == model.Kernel:
		return relative(site.Offset - w.p.Modules[site.Module].Base)
	}
	return -1
}

func (w *writer) functionTable() {
	n := len(w.functions.rows)
	function := func(i int) *model.Function { return &w.p.Functions[w.functions.rows[i]] }
	w.table("funcTable", n)
	w.column("name", n, func(i int) { w.fresh(function(i).Label) })
	w.column("isJS", n, func(i int) { w.flag(function(i).Managed) })
	w.column("relevantForJS", n, func(i int) { w.flag(function(i).Kind == model.Truncated) })
	w.column("resource", n, func(i int) { w.number(int64(w.modules.add(function(i).Module))) })
	w.column("fileName", n, func(i int) {
		if file := function(i).File; file != "" {
			w.str(file)
		} else {
			w.raw("null")
		}
	})
	w.column("lineNumber", n, func(i int) { w.positive(int64(function(i).Line)) })
	w.column("columnNumber", n, func(i int) { w.positive(int64(function(i).Column)) })
	w.raw("}")

	modules := w.modules.rows
	w.table("resourceTable", len(modules))
	w.column("lib", len(modules), func(i int) { w.index(modules[i]) })
	w.column("name", len(modules), func(i int) { w.str(w.p.Modules[modules[i]].Name) })
	w.constant("host", len(modules), "null")
	w.constant("type", len(modules), "1")
	w.raw("}")
}

func (w *writer) symbolTable() {
	rows, symbols := w.symbols.rows, w.p.Symbols
	w.table("nativeSymbols", len(rows))
	w.column("libIndex", len(rows), func(i int) { w.index(symbols[rows[i]].Module) })
	w.column("address", len(rows), func(i int) { w.number(relative(w.starts[rows[i]])) })
	w.symbolNames = len(w.strings)
	w.column("name", len(rows), func(i int) { w.fresh(symbols[rows[i]].Name) })
	w.column("functionSize", len(rows), func(i int) { w.positive(relative(symbols[rows[i]].Size)) })
	w.raw("}")
}

// markers shows each compilation on the first thread that ran its code.
func (w *writer) markers() {
	type marker struct {
		time, size uint64
		name       int
	}
	var compiled []marker
	for i, row := range w.symbols.rows {
		if s := &w.p.Symbols[row]; s.Time != 0 && !w.marked[row] {
			w.marked[row] = true
			compiled = append(compiled, marker{s.Time, s.Size, w.symbolNames + i})
		}
	}
	slices.SortFunc(compiled, func(a, b marker) int { return cmp.Compare(a.time, b.time) })
	n := len(compiled)
	w.table("markers", n)
	w.column("name", n, func(int) { w.str("Compile") })
	w.column("startTime", n, func(i int) { w.time(compiled[i].time) })
	w.constant("endTime", n, "null")
	w.constant("phase", n, "0")
	w.constant("category", n, "0")
	w.column("data", n, func(i int) {
		w.raw(`{"type":"Compile","function":`)
		w.number(int64(compiled[i].name))
		w.raw(`,"size":`)
		w.number(relative(compiled[i].size))
		w.raw("}")
	})
	w.raw("}")
}
