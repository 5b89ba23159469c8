package perfdata

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/objfile"
)

// Android's simpleperf writes this format, with further records and features.
const (
	firstSimpleperfRecord   = 32768
	featureSimpleperfFiles  = 128
	featureSimpleperfFiles2 = 132
	// ProtSymbolFile marks a mapping of JIT code, whose symbols have the process's own addresses.
	ProtSymbolFile = 0x4000
)

// simpleperf's kinds of file that need more than their symbols.
const (
	kernelModuleFile = 1
	elfFile          = 2
	dexFile          = 3
)

// SymbolFile is the sampled symbols of one file.
type SymbolFile struct {
	Path string
	// Addr is the address of the byte at Offset.
	Addr, Offset uint64
	Symbols      []objfile.Symbol
}

func (f *File) readSymbolFiles(content []byte, decode func([]byte) *SymbolFile) {
	f.Info.Symbols = map[string]*SymbolFile{}
	for c := binread.New(content, f.Order); c.Len() > 0; {
		if file := decode(c.Bytes(uint64(c.U32()))); len(file.Symbols) > 0 {
			f.Info.Symbols[file.Path] = file
		}
	}
}

func (f *File) decodeSymbolFile(entry []byte) *SymbolFile {
	c := binread.New(entry, f.Order)
	text := func() string {
		s := binread.CString(entry[c.Offset():])
		c.Bytes(uint64(len(s) + 1))
		return s
	}
	file := &SymbolFile{Path: text()}
	kind := c.U32()
	file.Addr = c.U64()
	for count := c.U32(); count > 0 && c.OK(); count-- {
		file.Symbols = append(file.Symbols, objfile.Symbol{Addr: c.U64(), Size: uint64(c.U32()), Name: text()})
	}
	if !c.OK() {
		return &SymbolFile{}
	}
	switch {
	case kind == dexFile:
		file.Addr = 0 // Its symbols have offsets in the file.
	case (kind == elfFile || kind == kernelModuleFile) && c.Len() >= 8:
		file.Offset = c.U64()
	default:
		file.Offset = file.Addr
	}
	return file
}

// decodeSymbolMessage reads the FileFeature of simpleperf's record_file.proto.
func decodeSymbolMessage(message []byte) *SymbolFile {
	const pathField, addrField, symbolField, dexField, elfField = 1, 3, 4, 5, 6
	const symbolAddr, symbolSize, symbolName = 1, 2, 3
	file := &SymbolFile{}
	eachField(message, func(field protowire.Number, number uint64, content []byte) {
		switch field {
		case pathField:
			file.Path = string(content)
		case addrField:
			file.Addr, file.Offset = number, number
		case dexField:
			file.Addr, file.Offset = 0, 0
		case elfField:
			file.Offset = 0
			eachField(content, func(_ protowire.Number, offset uint64, _ []byte) { file.Offset = offset })
		case symbolField:
			var s objfile.Symbol
			eachField(content, func(field protowire.Number, number uint64, content []byte) {
				switch field {
				case symbolAddr:
					s.Addr = number
				case symbolSize:
					s.Size = number
				case symbolName:
					s.Name = string(content)
				}
			})
			file.Symbols = append(file.Symbols, s)
		}
	})
	return file
}

// eachField visits a message's fields up to the first that is damaged.
func eachField(message []byte, visit func(field protowire.Number, number uint64, content []byte)) {
	for {
		field, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return
		}
		_, _, tagSize := protowire.ConsumeTag(message)
		switch kind {
		case protowire.VarintType:
			number, _ := protowire.ConsumeVarint(message[tagSize:])
			visit(field, number, nil)
		case protowire.BytesType:
			content, _ := protowire.ConsumeBytes(message[tagSize:])
			visit(field, 0, content)
		}
		message = message[size:]
	}
}
