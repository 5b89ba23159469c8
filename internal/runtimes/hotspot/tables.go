package hotspot

import (
	"strings"

	"github.com/jitscope/jitscope/internal/code/memory"
)

const (
	maxEntries = 8192
	maxName    = 256
)

// tableSymbols are what libjvm exports for debuggers: two arrays, and the places of their columns.
var tableSymbols = strings.Fields(`gHotSpotVMStructs gHotSpotVMStructEntryArrayStride
	gHotSpotVMStructEntryTypeNameOffset gHotSpotVMStructEntryFieldNameOffset gHotSpotVMStructEntryTypeStringOffset
	gHotSpotVMStructEntryIsStaticOffset gHotSpotVMStructEntryOffsetOffset gHotSpotVMStructEntryAddressOffset
	gHotSpotVMTypes gHotSpotVMTypeEntryArrayStride gHotSpotVMTypeEntryTypeNameOffset gHotSpotVMTypeEntrySizeOffset`)

// A field is a member of one of the VM's classes. Its zero value is one that this VM lacks.
type field struct {
	// at is its offset, or its address if it is static.
	at       uint64
	size     int
	typeName string
}

func (f field) exists() bool { return f.size != 0 }

// tables is the VM's own description of its classes.
type tables struct {
	fields map[string]field // by "Class::name"
	sizes  map[string]uint64
	// missing is the first thing that was needed and is not described.
	missing string
}

// readTables returns nil while the loader has not filled them in.
func readTables(m *memory.Memory, symbols map[string]uint64) *tables {
	value := func(name string) uint64 { return m.Word(symbols["gHotSpotVM"+name]) }
	text := func(entry uint64, column string) string { return m.CString(m.Word(entry+value(column)), maxName) }
	each := func(array, row string, visit func(entry uint64, class string)) {
		entry, stride := value(array), value(row+"ArrayStride")
		for n := 0; n < maxEntries && stride != 0 && m.Word(entry+value(row+"TypeNameOffset")) != 0; n++ {
			visit(entry, text(entry, row+"TypeNameOffset"))
			entry += stride
		}
	}
	t := &tables{fields: map[string]field{}, sizes: map[string]uint64{}}
	each("Types", "TypeEntry", func(entry uint64, class string) {
		t.sizes[class] = m.Word(entry + value("TypeEntrySizeOffset"))
	})
	each("Structs", "StructEntry", func(entry uint64, class string) {
		f := field{at: m.Word(entry + value("StructEntryOffsetOffset")), size: 8}
		if m.Uint(entry+value("StructEntryIsStaticOffset"), 4) != 0 {
			f.at = m.Word(entry + value("StructEntryAddressOffset"))
		}
		f.typeName = strings.NewReplacer("const ", "", "volatile ", "").Replace(text(entry,
			"StructEntryTypeStringOffset"))
		if size := t.sizeOfType(f.typeName); size >= 1 && size <= 8 {
			f.size = int(size)
		}
		t.fields[class+"::"+text(entry, "StructEntryFieldNameOffset")] = f
	})
	if len(t.fields) == 0 || len(t.sizes) == 0 {
		return nil
	}
	return t
}

// plainSizes has the types that some versions use without describing them.
var plainSizes = map[string]uint64{
	"int": 4, "uint": 4, "uint32_t": 4, "int32_t": 4, "u2": 2, "uint16_t": 2, "int16_t": 2, "unsigned short": 2,
	"u1": 1, "uint8_t": 1, "bool": 1, "signed char": 1,
}

func (t *tables) sizeOfType(name string) uint64 { return max(t.sizes[name], plainSizes[name]) }

// optional returns the first of the fields that exists.
func (t *tables) optional(names ...string) field {
	for _, name := range names {
		if f := t.fields[name]; f.exists() {
			return f
		}
	}
	return field{}
}

// need is optional for a field without which the VM cannot be read.
func (t *tables) need(names ...string) field {
	f := t.optional(names...)
	if !f.exists() && t.missing == "" {
		t.missing = names[0]
	}
	return f
}

func (t *tables) size(names ...string) uint64 {
	for _, name := range names {
		if size := t.sizes[name]; size > 0 && size < 1<<16 {
			return size
		}
	}
	t.need(names...)
	return 0
}

// A vm reads the fields of a running VM.
type vm struct {
	*memory.Memory
	layout
}

// get reads an unsigned field of an object, or with an object of 0 a static one. A missing field reads as 0.
func (v *vm) get(object uint64, f field) uint64 {
	if !f.exists() {
		return 0
	}
	return v.Uint(object+f.at, f.size)
}

func (v *vm) signed(object uint64, f field) int64 {
	if !f.exists() {
		return 0
	}
	return v.Int(object+f.at, f.size)
}

// address reads a field that is either a pointer, or an offset from a base.
func (v *vm) address(object uint64, f field, base uint64) uint64 {
	if f.size == 8 {
		return v.get(object, f)
	}
	return base + v.get(object, f)
}

// symbol returns the text of a Symbol, or "".
func (v *vm) symbol(addr uint64) string {
	return string(v.Bytes(addr+v.symbolBody.at, v.get(addr, v.symbolLength)&0xffff))
}

// A stream reads the VM's compressed numbers.
type stream struct {
	*vm
	at uint64
}

func (s *stream) byte() uint64 {
	s.at++
	return s.Uint(s.at-1, 1)
}

// unsigned reads UNSIGNED5. From JDK 20 on, its bytes count from 1.
func (s *stream) unsigned() (n uint64) {
	const mostBytes, firstHigh, bitsPerByte = 5, 192, 6
	for i := range mostBytes {
		b := s.byte()
		n += (b - s.excluded) << (bitsPerByte * i)
		if b < firstHigh {
			break
		}
	}
	return uint64(uint32(n))
}

func (s *stream) zigzag() int64 {
	n := s.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}
