package firefox

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// A thread holds the tables of the thread being written. In this version of
// the format, each has its own.
type thread struct {
	calls, frames, functions, symbols, modules, files subset
	frameColumns
	// strings starts with the label of each function.
	strings     []string
	symbolNames []int32
	room        []int32
}

func (t *thread) addString(s string) int32 {
	t.strings = model.Append(t.strings, s)
	return int32(len(t.strings) - 1)
}

// gathered returns a value for each of some rows. It is valid until the next call.
func (t *thread) gathered(rows []int32, of func(row int32) int32) []int32 {
	t.room = slices.Grow(t.room[:0], len(rows))[:len(rows)]
	for i, row := range rows {
		t.room[i] = of(row)
	}
	return t.room
}

// writeThread writes each table after all those that refer to it, by when its rows are known.
func (w *writer) writeThread(samples []int32) {
	p := w.p
	w.calls.reset(p.Calls.Len())
	w.frames.reset(len(p.Frames))
	w.functions.reset(len(p.Functions))
	w.symbols.reset(len(p.Symbols))
	w.modules.reset(len(p.Modules))
	w.files.reset(len(w.fileNames))
	w.strings = w.strings[:0]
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
	w.text(w.pids.of(t.Process, process.PID))
	w.raw(`,"tid":`)
	w.text(w.tids.of(row, t.TID))
	w.lifetime("processStartupTime", "processShutdownTime", process.Start, process.End)
	w.lifetime("registerTime", "unregisterTime", t.Start, t.End)
}

func (w *writer) lifetime(startKey, endKey string, start, end uint64) {
	w.key(startKey, "")
	w.time(max(start, w.zero))
	w.key(endKey, "")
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
	w.indexes("stack", leaves)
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

// markers shows each compilation on the first thread that ran its code.
func (w *writer) markers() {
	type marker struct {
		time, size uint64
		name       int32
	}
	var compiled []marker
	for i, row := range w.symbols.rows {
		if s := &w.p.Symbols[row]; s.Time != 0 && !w.marked[row] {
			w.marked[row] = true
			compiled = append(compiled, marker{s.Time, s.Size, w.symbolNames[i]})
		}
	}
	slices.SortFunc(compiled, func(a, b marker) int { return cmp.Compare(a.time, b.time) })
	n := len(compiled)
	w.table("markers", n)
	name := int64(w.addString("Compile"))
	w.column("name", n, func(int) { w.number(name) })
	w.column("startTime", n, func(i int) { w.time(compiled[i].time) })
	w.constant("endTime", n, nulls)
	w.constant("phase", n, zeros)
	w.constant("category", n, zeros)
	w.column("data", n, func(i int) {
		w.raw(`{"type":"Compile","function":`)
		w.number(int64(compiled[i].name))
		w.raw(`,"size":`)
		w.number(relative(compiled[i].size))
		w.raw("}")
	})
	w.raw("}")
}
