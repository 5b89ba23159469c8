package hotspot

import (
	"cmp"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/jitscope/jitscope/internal/format/facts"
)

// A class is what a constant pool says about its holder.
type class struct {
	name, file string
	epoch      uint64 // in which it was last seen
}

// A method is a Java method. A class that is unloaded leaves its memory to others, so each is checked in each epoch.
type method struct {
	identity
	class    *class
	function int32
	lines    []line // by bci
	epoch    uint64
}

// An identity tells a method from another that has come to lie at its address.
type identity struct{ constMethod, pool, name, signature, size uint64 }

type line struct{ bci, number int64 }

func (r *reader) bytecode(m *method) uint64 { return m.constMethod + r.constMethodSize }

// poolSymbol returns the text at an index of a constant pool.
func (v *vm) poolSymbol(pool, index uint64) string {
	if index == 0 {
		return ""
	}
	return v.symbol(v.Word(pool + v.poolSize + 8*index))
}

// class returns the holder of a constant pool, or nil.
func (r *reader) class(pool uint64) *class {
	known := r.classes[pool]
	if known != nil && known.epoch == r.epoch() {
		return known
	}
	holder := r.get(pool, r.poolHolder)
	name := r.symbol(r.get(holder, r.className))
	if name == "" {
		return nil
	}
	if known == nil || known.name != name {
		known = &class{name: name}
		// The VM makes up a tiny pool for each method that links handles.
		own := r.get(holder, r.classPool)
		source := r.poolSymbol(own, r.get(own, r.sourceInPool)+r.get(holder, r.sourceInClass))
		if source != "" {
			known.file = path.Join(path.Dir(name), source)
		}
		r.classes[pool] = known
	}
	known.epoch = r.epoch()
	return known
}

// methodAt returns the method at an address, or nil if there is none.
func (r *reader) methodAt(addr uint64) *method {
	known := r.methods[addr]
	if known != nil && (known.epoch == r.epoch() || r.isGone) {
		return known
	}
	faults := r.Faults()
	id := identity{constMethod: r.get(addr, r.constMethod)}
	id.pool, id.size = r.get(id.constMethod, r.constants), r.get(id.constMethod, r.bytecodeSize)&0xffff
	id.name, id.signature = r.get(id.constMethod, r.nameIndex), r.get(id.constMethod, r.signatureIndex)
	class := r.class(id.pool)
	switch {
	case r.Faults() != faults && known != nil && r.hasEnded():
		return known
	case r.Faults() != faults || class == nil:
		return nil
	case known == nil || known.identity != id || known.class != class:
		known = r.readMethod(addr, id, class)
		if known == nil {
			return nil
		}
		r.methods[addr] = known
	}
	known.epoch = r.epoch()
	return known
}

// isMethod tells a method from other memory. Its class points back at its pool, unless the class
// has been redefined since. Then it still has the table of virtual functions that other methods have.
func (r *reader) isMethod(addr, pool uint64) bool {
	virtuals := r.Word(addr)
	if r.get(r.get(pool, r.poolHolder), r.classPool) == pool {
		r.methodVirtuals[virtuals] = true
	}
	return r.methodVirtuals[virtuals]
}

func (r *reader) readMethod(addr uint64, id identity, class *class) *method {
	faults := r.Faults()
	m := &method{identity: id, class: class}
	symbol := spell(class.name, r.poolSymbol(id.pool, id.name), r.poolSymbol(id.pool, id.signature))
	if symbol == "" || !r.isMethod(addr, id.pool) || r.Faults() != faults {
		return nil
	}
	m.lines = r.readLines(m)
	m.function = r.Journal.Function(facts.Function{Symbol: symbol, File: class.file, Line: m.lineAt(0)})
	return m
}

// readLines returns nil for a table that is missing or does not fit its method.
func (r *reader) readLines(m *method) (lines []line) {
	const hasLines, escape, lineBits, mostLines = 1, 0xff, 3, 1 << 16
	if r.get(m.constMethod, r.methodFlags)&hasLines == 0 {
		return nil
	}
	s, faults := stream{r.vm, r.bytecode(m) + m.size}, r.Faults()
	var at line
	for next := s.byte(); next != 0; next = s.byte() {
		if next == escape {
			at.bci += s.zigzag()
			at.number += s.zigzag()
		} else {
			at.bci += int64(next >> lineBits)
			at.number += int64(next % (1 << lineBits))
		}
		if uint64(at.bci) >= m.size || uint64(at.number) >= mostLines || len(lines) == mostLines {
			return nil
		}
		lines = append(lines, at)
	}
	if r.Faults() != faults {
		return nil
	}
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.bci, b.bci) })
	return lines
}

// lineRun returns the line of a bytecode, and the range of those around it that have the same entry.
func (m *method) lineRun(bci int64) (number int32, start, end uint64) {
	next := sort.Search(len(m.lines), func(i int) bool { return m.lines[i].bci > bci })
	end = m.size
	if next < len(m.lines) {
		end = uint64(m.lines[next].bci)
	}
	if next == 0 {
		return 0, 0, end
	}
	return int32(m.lines[next-1].number), uint64(m.lines[next-1].bci), end
}

func (m *method) lineAt(bci int64) int32 {
	number, _, _ := m.lineRun(max(bci, 0))
	return number
}

var primitives = map[byte]string{
	'B': "byte", 'C': "char", 'D': "double", 'F': "float", 'I': "int", 'J': "long", 'S': "short", 'Z': "boolean",
	'V': "void",
}

// spell returns "int pkg.Class.method(int, long)", as the VM's map has it, or "" if the parts are not well formed.
func spell(class, name, descriptor string) string {
	rest, opened := strings.CutPrefix(descriptor, "(")
	var parameters []string
	for !strings.HasPrefix(rest, ")") {
		var parameter string
		parameter, rest = cutType(rest)
		if parameter == "" {
			return ""
		}
		parameters = append(parameters, parameter)
	}
	result, rest := cutType(rest[1:])
	if !opened || name == "" || result == "" || rest != "" {
		return ""
	}
	// A hidden class has its address after its name.
	class = strings.Replace(strings.ReplaceAll(class, "/", "."), "+0x", "/0x", 1)
	return result + " " + class + "." + name + "(" + strings.Join(parameters, ", ") + ")"
}

func cutType(descriptor string) (name, rest string) {
	element := strings.TrimLeft(descriptor, "[")
	if element == "" {
		return "", ""
	}
	name, rest = primitives[element[0]], element[1:]
	if element[0] == 'L' {
		name, rest, _ = strings.Cut(rest, ";")
	}
	if name == "" {
		return "", ""
	}
	return strings.ReplaceAll(name, "/", ".") + strings.Repeat("[]", len(descriptor)-len(element)), rest
}
