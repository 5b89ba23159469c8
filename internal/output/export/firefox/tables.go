package firefox

import (
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// A frameRow is what is written of one of the profile's frames. Thousands of threads can share it.
type frameRow struct {
	address                                         int64
	function, depth, category, symbol, line, column int32
}

// frameColumns has a thread's frames. They lie scattered, so each is visited once, and not for every column.
type frameColumns struct {
	address                                         []int64
	function, depth, category, symbol, line, column []int32
}

func (w *writer) describeFrames() {
	p := w.p
	w.frameRows = make([]frameRow, len(p.Frames))
	for i := range p.Frames {
		f := &p.Frames[i]
		site := &p.Sites[f.Site]
		row := frameRow{w.addressOf(site), f.Function, f.Depth, w.categoryOf[f.Site], site.Symbol, 0, 0}
		// The viewer takes a line to be in its function's file, so one from another file is left out.
		if (f.Line > 0 || f.Column > 0) && f.File == p.Functions[f.Function].File {
			row.line, row.column = f.Line, f.Column
		}
		w.frameRows[i] = row
	}
}

func (w *writer) numberFiles() {
	numbers := map[string]int32{"": model.None}
	w.fileOf = make([]int32, len(w.p.Functions))
	for i := range w.fileOf {
		file := w.p.Functions[i].File
		if _, seen := numbers[file]; !seen {
			numbers[file] = int32(len(w.fileNames))
			w.fileNames = append(w.fileNames, file)
		}
		w.fileOf[i] = numbers[file]
	}
}

func (w *writer) stackTable() {
	calls, rows := &w.p.Calls, w.calls.rows
	w.table("stackTable", len(rows))
	w.indexes("prefix", w.gathered(rows, func(row int32) int32 { return w.calls.add(calls.Parent[row]) }))
	frames := w.gathered(rows, func(row int32) int32 { return w.frames.add(calls.Item[row]) })
	w.indexes("frame", frames)
	w.gatherFrames()
	w.indexes("category", w.gathered(frames, func(frame int32) int32 { return w.category[frame] }))
	w.constant("subcategory", len(rows), zeros)
	w.raw("}")
}

func (w *writer) gatherFrames() {
	c, n := &w.frameColumns, len(w.frames.rows)
	c.address = slices.Grow(c.address[:0], n)[:n]
	for _, column := range []*[]int32{&c.function, &c.depth, &c.category, &c.symbol, &c.line, &c.column} {
		*column = slices.Grow((*column)[:0], n)[:n]
	}
	for i, frame := range w.frames.rows {
		row := &w.frameRows[frame]
		c.address[i], c.depth[i], c.category[i] = row.address, row.depth, row.category
		c.line[i], c.column[i] = row.line, row.column
		c.function[i] = w.functions.add(row.function)
		c.symbol[i] = w.symbols.add(row.symbol)
	}
}

func (w *writer) frameTable() {
	c, n := &w.frameColumns, len(w.frames.rows)
	w.table("frameTable", n)
	w.indexes("func", c.function)
	w.column("address", n, func(i int) { w.number(c.address[i]) })
	w.indexes("inlineDepth", c.depth)
	w.indexes("category", c.category)
	w.constant("subcategory", n, zeros)
	w.indexes("nativeSymbol", c.symbol)
	w.constant("innerWindowID", n, nulls)
	w.constant("implementation", n, nulls)
	w.numbers("line", c.line, 1)
	w.numbers("column", c.column, 1)
	w.raw("}")
}

// relative returns an address within a library, or -1 if a double cannot hold it.
func relative(addr uint64) int64 {
	if addr >= 1<<53 {
		return -1
	}
	return int64(addr)
}

func (w *writer) addressOf(site *model.Site) int64 {
	switch {
	case site.Kind == model.JIT && site.Symbol != model.None:
		return relative(w.starts[site.Symbol] + site.Offset)
	case site.Kind == model.Native || site.Kind == model.Kernel:
		return relative(site.Offset - w.p.Modules[site.Module].Base)
	}
	return -1
}

func (w *writer) functionTable() {
	rows, all := w.functions.rows, w.p.Functions
	w.table("funcTable", len(rows))
	w.indexes("name", w.gathered(rows, func(row int32) int32 { return w.addString(all[row].Label) }))
	w.column("isJS", len(rows), func(i int) { w.flag(all[rows[i]].Managed) })
	w.column("relevantForJS", len(rows), func(i int) { w.flag(all[rows[i]].Kind == model.Truncated) })
	w.column("resource", len(rows), func(i int) { w.number(int64(w.modules.add(all[rows[i]].Module))) })
	w.indexes("fileName", w.gathered(rows, w.fileName))
	w.numbers("lineNumber", w.gathered(rows, func(row int32) int32 { return all[row].Line }), 1)
	w.numbers("columnNumber", w.gathered(rows, func(row int32) int32 { return all[row].Column }), 1)
	w.raw("}")

	modules := w.modules.rows
	w.table("resourceTable", len(modules))
	w.indexes("lib", modules)
	w.indexes("name", w.gathered(modules, func(row int32) int32 { return w.addString(w.p.Modules[row].Name) }))
	w.constant("host", len(modules), nulls)
	w.constant("type", len(modules), ones)
	w.raw("}")
}

// fileName returns the string of a function's file. The files come right after the labels.
func (w *writer) fileName(function int32) int32 {
	file := w.fileOf[function]
	if file == model.None {
		return model.None
	}
	at := int32(len(w.functions.rows)) + w.files.add(file)
	if int(at) == len(w.strings) {
		w.addString(w.fileNames[file])
	}
	return at
}

func (w *writer) symbolTable() {
	rows, symbols := w.symbols.rows, w.p.Symbols
	w.table("nativeSymbols", len(rows))
	w.indexes("libIndex", w.gathered(rows, func(row int32) int32 { return symbols[row].Module }))
	w.column("address", len(rows), func(i int) { w.number(relative(w.starts[rows[i]])) })
	w.symbolNames = append(w.symbolNames[:0], w.gathered(rows, w.symbolName)...)
	w.indexes("name", w.symbolNames)
	w.column("functionSize", len(rows), func(i int) { w.positive(relative(symbols[rows[i]].Size)) })
	w.raw("}")
}

// symbolName shares the string of the symbol's function if they are equal, as in C and the kernel.
func (w *writer) symbolName(row int32) int32 {
	s := &w.p.Symbols[row]
	if label := w.functions.local[s.Function] - 1; label >= 0 && w.strings[label] == s.Name {
		return label
	}
	return w.addString(s.Name)
}
