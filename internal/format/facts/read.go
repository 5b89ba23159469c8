package facts

import (
	"errors"
	"fmt"
	"math"

	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/model"
)

// These limits are far above what runtimes produce.
const (
	MaxSize  = 1 << 30
	MaxCode  = 256 << 20
	maxText  = 64 << 10
	maxDepth = 1024 // of inlining
)

// ErrHeader marks a file of which nothing can be read.
var ErrHeader = errors.New("it is no file of facts that this jitscope can read")

// Read visits the records of a file, up to the first that is damaged. A record refers
// only to functions, codes and calls before it. Those of type Bytes, Script and Table point into the file.
func Read(file []byte, visit func(Record)) error {
	c := binread.New(file, binread.Little)
	if string(c.Bytes(uint64(len(magic)))) != magic {
		return ErrHeader
	}
	if found := c.ULEB(); found != version {
		return fmt.Errorf("%w: its version is %d; upgrade to a newer jitscope", ErrHeader, found)
	}
	var d decoder
	for c.Len() > 0 {
		at, kind := c.Offset(), c.ULEB()
		d.Cursor = binread.New(c.Bytes(c.ULEB()), binread.Little)
		record := d.record(kind)
		if !c.OK() || !d.OK() || d.outOfRange {
			return fmt.Errorf("its record at byte %d is cut off or damaged", at)
		}
		if record != nil {
			visit(record)
		}
	}
	return nil
}

type decoder struct {
	binread.Cursor
	functions, codes, calls uint64
	outOfRange              bool
}

func (d *decoder) below(limit uint64) uint64 {
	n := d.ULEB()
	if n >= limit {
		d.outOfRange = true
		return 0
	}
	return n
}

func (d *decoder) small() int32    { return int32(d.below(math.MaxInt32 + 1)) }
func (d *decoder) function() int32 { return int32(d.below(d.functions)) }
func (d *decoder) call() int32     { return int32(d.below(d.calls + 1)) }
func (d *decoder) code() int32     { return int32(d.below(d.codes)) }

func (d *decoder) text() string {
	text := d.Bytes(d.ULEB())
	return string(text[:min(len(text), maxText)])
}

// record returns nil for an unknown type.
func (d *decoder) record(kind uint64) Record {
	switch kind {
	case functionRecord:
		d.functions++
		return Function{Symbol: d.text(), File: d.text(), Line: d.small()}
	case codeRecord:
		d.codes++
		c := Code{Time: d.ULEB(), Addr: d.ULEB(), Size: d.below(MaxCode), Function: d.function()}
		c.Tier = model.Tier{Name: d.text(), Level: model.Level(d.below(uint64(model.Stub) + 1))}
		for range d.below(uint64(d.Len())) {
			c.Notes = append(c.Notes, d.ULEB())
		}
		return c
	case spanRecord:
		s := Span{Code: d.code(), Start: d.ULEB(), End: d.ULEB()}
		for range d.below(min(uint64(d.Len()), maxDepth)) {
			s.Places = append(s.Places, Place{Function: d.function(), Line: d.small(), Column: d.small()})
		}
		return s
	case bytesRecord:
		return Bytes{Code: d.code(), Bytes: d.Bytes(d.ULEB())}
	case freeRecord:
		return Free{Time: d.ULEB(), Code: d.code()}
	case threadRecord:
		return Thread{Time: d.ULEB(), TID: d.small(), Name: d.text()}
	case callRecord:
		c := Call{Caller: d.call(), Frame: Frame{Code: d.code(), Offset: d.ULEB(), Anchor: d.ULEB()}}
		d.calls++
		return c
	case sampleRecord:
		return Sample{Time: d.ULEB(), TID: d.small(), Call: d.call()}
	case tableRecord:
		return Table{Code: d.code(), Addr: d.ULEB(), Bytes: d.Bytes(d.ULEB())}
	case scriptRecord:
		return Script{File: d.text(), Text: d.Bytes(d.ULEB())}
	}
	return nil
}
