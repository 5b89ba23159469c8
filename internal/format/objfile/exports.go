package objfile

import "debug/elf"

// exports finds symbols through the loader's hash table, which spares reading megabytes of names.
type exports struct {
	*File
	symbols, names *elf.Section
	// buckets and chains are file offsets. first is the lowest symbol in the table.
	buckets, chains, end uint64
	bucketCount, first   uint32
}

// openExports returns nil for a file without a usable table.
func openExports(f *File) *exports {
	const headerSize = 16
	table := f.ELF.SectionByType(elf.SHT_GNU_HASH)
	symbols := f.linked(table)
	if f.linked(symbols) == nil || f.ELF.Class != elf.ELFCLASS64 {
		return nil
	}
	header, err := f.Read(table.Offset, headerSize)
	if err != nil || f.Order.U32(header) == 0 {
		return nil
	}
	e := &exports{File: f, symbols: symbols, names: f.linked(symbols), end: table.Offset + table.Size}
	e.bucketCount, e.first = f.Order.U32(header), f.Order.U32(header[4:])
	e.buckets = table.Offset + headerSize + 8*uint64(f.Order.U32(header[8:]))
	e.chains = e.buckets + 4*uint64(e.bucketCount)
	return e
}

func (e *exports) word(offset uint64) (value uint32, ok bool) {
	b, err := e.Read(offset, 4)
	if err != nil || offset >= e.end {
		return 0, false
	}
	return e.Order.U32(b), true
}

func (e *exports) find(name string) (rawSymbol, bool) {
	const longestChain = 1 << 10
	hash := uint32(5381)
	for _, c := range []byte(name) {
		hash = 33*hash + uint32(c)
	}
	start, _ := e.word(e.buckets + 4*uint64(hash%e.bucketCount)) // It is 0 for an empty bucket too.
	for i := start; start != 0 && i >= e.first && i-start < longestChain; i++ {
		link, ok := e.word(e.chains + 4*uint64(i-e.first))
		if ok && link|1 == hash|1 {
			raw := e.symbol(i)
			if raw.section != 0 && e.text(e.names, raw.name) == name {
				return raw, true
			}
		}
		if isLast := link&1 != 0; isLast || !ok {
			break
		}
	}
	return rawSymbol{}, false
}

func (e *exports) symbol(index uint32) rawSymbol {
	b, err := e.Read(e.symbols.Offset+uint64(index)*elf.Sym64Size, elf.Sym64Size)
	if err != nil {
		return rawSymbol{}
	}
	return e.decodeSymbol(b)
}
