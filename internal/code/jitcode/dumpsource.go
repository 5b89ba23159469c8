package jitcode

import (
	"errors"
	"slices"
	"sync"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/jitdump"
)

// maxName is the length at which names are cut.
const maxName = 64 << 10

// A load is where the records of one Code are. An offset is 0 for none.
type load struct {
	offset, lines, unwind int64
	// name is kept, since screens and the list of compilations need every one.
	name string
}

// Dialect is how one writer's dumps differ from the format. The zero value suits any writer.
type Dialect struct {
	// Biased is set for a writer that has added an ELF header's size to its line addresses, in some versions.
	Biased bool
	// Exact is set for one that never has, and whose tables need no checks.
	Exact bool
	// Columns is set if a line's discriminator is its column.
	Columns bool
	// NewRepairer is set for a writer that garbles its line tables.
	NewRepairer func(*Catalog) Repairer
	// NewScreen is set for one whose tables are sound but partly wrong. tableOf gives them as they were written.
	NewScreen func(dump *Catalog, tableOf func(*Code) Lines) Screen
}

// Screen returns what is right of some code's line table. It is safe for concurrent use.
type Screen func(*Code) Lines

// Repairer reads one dump's garbled line tables. It is safe for concurrent use.
type Repairer interface {
	// Repair returns the entries in the body of a table's record.
	Repair(c *Code, body []byte) []jitdump.DebugEntry
}

// Dump is a jitdump, and the Source of its own Catalog.
type Dump struct {
	Catalog
	Header jitdump.Header

	file     *locate.File
	loads    []load // by code
	dialect  Dialect
	repairer Repairer // nil without one
	screen   Screen   // nil without one
	bias     uint64
	notes    map[int64]noted // by the offset of the load
	readers  sync.Pool
}

// withRecord lends the record at offset to use.
func (d *Dump) withRecord(offset int64, use func(*jitdump.Record) error) (err error) {
	r, ok := d.readers.Get().(*jitdump.Reader)
	if !ok {
		r, err = jitdump.NewReader(d.file)
		if err != nil {
			return err
		}
	}
	defer d.readers.Put(r)
	record, err := r.RecordAt(offset)
	if err != nil {
		return err
	}
	return use(record)
}

// Name implements Source.
func (d *Dump) Name(c *Code) string { return d.loads[c.Number].name }

// Bytes implements Source.
func (d *Dump) Bytes(c *Code) (code []byte, err error) {
	err = d.withRecord(d.loads[c.Number].offset, func(r *jitdump.Record) error {
		load, err := r.Load()
		if err != nil {
			return err
		}
		if load.Addr != c.Addr || uint64(len(load.Code)) != c.Size {
			return errors.New("the dump changed while it was read")
		}
		code = slices.Clone(load.Code)
		return nil
	})
	return code, err
}

// Unwinding implements Source.
func (d *Dump) Unwinding(c *Code) (info jitdump.UnwindingInfo, ok bool) {
	if d.loads[c.Number].unwind == 0 {
		return info, false
	}
	err := d.withRecord(d.loads[c.Number].unwind, func(r *jitdump.Record) (err error) {
		info, err = r.UnwindingInfo()
		info.Data = slices.Clone(info.Data)
		return err
	})
	return info, err == nil
}
