package cpython

// A lineRun is a range of offsets in bytecode that comes from one line.
type lineRun struct {
	start, end uint64
	line       int32
}

// lineRuns decodes co_linetable. Only the first byte of an entry has its top bit set.
func lineRuns(table []byte, line int32) (runs []lineRun) {
	const oneLine, noColumns, long, noLine = 10, 13, 14, 15
	var start, end uint64
	for i, first := range table {
		if first < 0x80 {
			continue
		}
		start, end = end, end+unitSize*uint64(first&7+1)
		switch form := first >> 3 & 15; {
		case form == noLine:
			continue
		case form == noColumns, form == long:
			line += signedVarint(table[i+1:])
		case form >= oneLine:
			line += int32(form - oneLine)
		}
		if n := len(runs); n > 0 && runs[n-1].line == line && runs[n-1].end == start {
			runs[n-1].end = end
		} else {
			runs = append(runs, lineRun{start, end, line})
		}
	}
	return runs
}

// signedVarint reads groups of six bits, the lowest first. The number's lowest bit is its sign.
func signedVarint(data []byte) int32 {
	const more = 0x40
	var value uint32
	for i, b := range data[:min(len(data), 6)] {
		value |= uint32(b%more) << (6 * i)
		if b&more == 0 {
			break
		}
	}
	if value&1 != 0 {
		return -int32(value >> 1)
	}
	return int32(value >> 1)
}
