package v8

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/facts"
)

// A function is one of the source.
type function struct {
	id     int32 // in the journal
	script *script
}

func (f function) place(offset int32) facts.Place {
	line, column := f.script.locate(offset)
	return facts.Place{Function: f.id, Line: line, Column: column}
}

// A scope is what a ScopeInfo says about its function.
type scope struct {
	name, inferredName object
	start              int32
	isTopLevel         bool
}

// readScope finds the optional fields, which follow the variables.
func (h *heap) readScope(info object) (s scope) {
	const (
		typeMask                                = 15
		hasClassVariable, hasName, hasInferred  = 1 << 10, 3 << 12, 1 << 14
		variableCount, fixedEnd, mostNamesInRow = 24, 32, 74
	)
	flags, at := h.Uint(info.at(12), 4), uint64(fixedEnd)
	if h.scopeStartsFirst {
		flags, s.start = h.Uint(info.at(8), 4), int32(h.field(info, at).integer())
		at += 16
	}
	if kind := flags & typeMask; kind != h.functionScope && kind != h.classScope {
		return scope{isTopLevel: true}
	}
	variables := uint64(uint32(h.field(info, variableCount).integer()))
	if variables > mostNamesInRow {
		at += 8 + 8*variables // Their names are in a table.
	} else {
		at += 16 * variables
	}
	if flags&hasClassVariable != 0 {
		at += 8
	}
	if flags&hasName != 0 {
		s.name = h.field(info, at)
		at += 16
	}
	if flags&hasInferred != 0 {
		s.inferredName = h.field(info, at)
		at += 8
	}
	if !h.scopeStartsFirst {
		s.start = int32(h.field(info, at).integer())
	}
	return s
}

// A library turns SharedFunctionInfos into the journal's functions.
type library struct {
	*heap
	journal *jitcode.Journal
	scripts map[scriptIdentity]*script
	// recent has the scripts that were used last, the latest first.
	recent []*script
	mapped mappedTexts
}

func (l *library) scriptAt(o object) *script {
	const mostScripts, mostRecent = 1 << 14, 32
	// No two scripts of one heap have the same id, and no two heaps the same address.
	if len(l.recent) > 0 && l.recent[0].object == o && l.recent[0].id == l.field(o, scriptID).integer() {
		return l.recent[0]
	}
	faults := l.Faults()
	identity := l.identityOf(o)
	s := l.scripts[identity]
	if s == nil {
		if len(l.scripts) == mostScripts {
			clear(l.scripts) // A program can evaluate new text for ever.
		}
		s = l.readScript(o, identity)
		s.functionStarts = map[uint64]int32{}
		l.keepMapped(o, s)
		if l.Faults() > faults {
			return s // It is read again for its next function.
		}
		l.scripts[identity] = s
	}
	s.object = o
	l.recent = slices.DeleteFunc(l.recent, func(other *script) bool { return other == s })
	l.recent = slices.Insert(l.recent[:min(len(l.recent), mostRecent-1)], 0, s)
	return s
}

// function reads a SharedFunctionInfo that has been compiled.
func (l *library) function(shared object) (f function, ok bool) {
	const debugInfoFields = 4
	if l.classOf(shared) != sharedClass {
		return f, false
	}
	info := l.field(shared, l.sharedScope)
	source := l.unwrap(l.field(shared, l.sharedScript), scriptClass, debugInfoFields)
	if source == 0 || l.classOf(info) != scopeClass {
		return f, false
	}
	faults := l.Faults()
	s, tag := l.readScope(info), "JS"
	if s.isTopLevel {
		tag = "Script"
	}
	name := cmp.Or(l.text(s.name), l.text(s.inferredName))
	f.script = l.scriptAt(source)
	if l.Faults() > faults {
		return f, false
	}
	line, column := f.script.locate(s.start)
	symbol := fmt.Sprintf("%s:%s %s:%d:%d", tag, name, f.script.name, line, column)
	f.id = l.journal.Function(facts.Function{Symbol: symbol, File: f.script.name, Line: line})
	return f, true
}

// ownerOf looks for the SharedFunctionInfo of some bytecode, which does not point to it. A script lists its
// functions about in the order of their starts, and the first position of the bytecode is that start.
func (l *library) ownerOf(bytecode object) object {
	const neighbours = 8
	first, ok := l.firstPosition(l.field(bytecode, l.bytecodePositions))
	if !ok {
		return 0
	}
	start := first.offset()
	for _, s := range l.recent {
		if start > s.size || l.classOf(s.object) != scriptClass {
			continue
		}
		list := l.field(s.object, scriptFunctions)
		count := int(min(l.length(list), maxTable))
		near := sort.Search(count, func(i int) bool {
			_, next := l.firstFrom(s, list, uint64(i))
			return next >= start
		})
		likeliest, _ := l.firstFrom(s, list, uint64(near))
		if l.classOf(likeliest) == sharedClass && l.bytecodeOf(likeliest) == bytecode {
			return likeliest
		}
		for i, tried := max(near-neighbours, 0), 0; i < min(count, near+longestGap) && tried < 2*neighbours; i++ {
			shared := l.element(list, uint64(i))
			if l.classOf(shared) != sharedClass {
				continue
			}
			if l.bytecodeOf(shared) == bytecode {
				return shared
			}
			tried++
		}
	}
	return 0
}

// A script's list has gaps, where functions lie inside one that has not been compiled.
const longestGap = 4 << 10

// firstFrom returns the first function in a script's list from an index on, and its start.
func (l *library) firstFrom(s *script, list object, index uint64) (shared object, start int32) {
	var gap object // All empty places hold the same.
	for i, end := index, min(index+longestGap, l.length(list)); i < end; i++ {
		shared = l.field(list, firstElement+8*i)
		if !shared.isPointer() || shared == clearedReference || shared == gap {
			continue
		}
		start, ok := s.functionStarts[i]
		if !ok {
			start, ok = l.startOf(shared)
		}
		if ok {
			s.functionStarts[i] = start
			return shared, start
		}
		gap = shared
	}
	return 0, maxSource
}

// clearedReference is what a weak reference reads as once its object is gone.
const clearedReference = 1

func (l *library) startOf(shared object) (start int32, ok bool) {
	const uncompiledStart = 16
	if l.classOf(shared) != sharedClass {
		return 0, false
	}
	if info := l.field(shared, l.sharedScope); l.classOf(info) == scopeClass {
		return l.readScope(info).start, true
	}
	data := l.field(shared, sharedData)
	return int32(l.Int(data.at(uncompiledStart), 4)), data.isPointer()
}
