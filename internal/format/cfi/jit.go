package cfi

// JITTable returns the table in a jitdump's unwinding record, or nil if it holds no entry.
// data is an .eh_frame and a header of headerSize bytes, in either order, for size bytes of
// code at addr. The table's address for the code's first byte is base.
func JITTable(data []byte, headerSize, addr, size uint64) (t *Table, base uint64) {
	if headerSize >= uint64(len(data)) {
		return nil, 0
	}
	// The tables are taken to follow the code. perf wants the header last, the specification first.
	at := addr + (size+7)&^7
	for _, frames := range [][]byte{data[:uint64(len(data))-headerSize], data[headerSize:]} {
		t = EHFrame(Section{frames, at}, Section{})
		if t.cieAt(0) == nil {
			continue
		}
		start, ok := t.Start()
		// Writers disagree on whether the header, or padding, lies between the code and its entries.
		const padding = 16
		if early := addr - start; ok && early <= headerSize+padding {
			return t, start
		} else if ok {
			return t, addr
		}
	}
	return nil, 0
}
