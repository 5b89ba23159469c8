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

// The keys of a dump's Code are the offsets of its records, or 0.
const (
	loadKey = iota
	linesKey
	unwindKey
)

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

// Screen returns what is right of a line table, which it may change. It is safe for concurrent use.
type Screen func(*Code, Lines) Lines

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

func (d *Dump) withLoad(c *Code, use func(jitdump.Load)) error {
	return d.withRecord(c.Keys[loadKey], func(r *jitdump.Record) error {
		load, err := r.Load()
		if err != nil {
			return err
		}
		if load.Addr != c.Addr || uint64(len(load.Code)) != c.Size {
			return errors.New("the dump changed while it was read")
		}
		use(load)
		return nil
	})
}

// Name implements Source.
func (d *Dump) Name(c *Code) (name string) {
	_ = d.withLoad(c, func(l jitdump.Load) { name = l.Name[:min(len(l.Name), maxName)] }) // An error leaves it empty.
	return name
}

// Bytes implements Source.
func (d *Dump) Bytes(c *Code) (code []byte, err error) {
	err = d.withLoad(c, func(l jitdump.Load) { code = slices.Clone(l.Code) })
	return code, err
}

// Unwinding implements Source.
func (d *Dump) Unwinding(c *Code) (info jitdump.UnwindingInfo, ok bool) {
	if c.Keys[unwindKey] == 0 {
		return info, false
	}
	err := d.withRecord(c.Keys[unwindKey], func(r *jitdump.Record) (err error) {
		info, err = r.UnwindingInfo()
		info.Data = slices.Clone(info.Data)
		return err
	})
	return info, err == nil
}

// Names visits all code in order, with its name. A dump is read in one pass, and not piece by piece.
func (c *Catalog) Names(visit func(*Code, string) bool) {
	var r *jitdump.Reader
	if d, isDump := c.Source.(*Dump); isDump {
		r, _ = jitdump.NewReader(d.file) // Without it, each name is asked for.
	}
	for i := range c.Codes {
		code := &c.Codes[i]
		name, found := nextName(r, code)
		if !found {
			r, name = nil, code.Name()
		}
		if !visit(code, name) {
			return
		}
	}
}

// nextName reads on to the load of some code. It gives up at any damage.
func nextName(r *jitdump.Reader, code *Code) (name string, found bool) {
	for r != nil {
		record, err := r.Next()
		if err != nil || record.Offset > code.Keys[loadKey] {
			break
		}
		if record.Offset == code.Keys[loadKey] {
			load, err := record.Load()
			return load.Name[:min(len(load.Name), maxName)], err == nil && load.Addr == code.Addr
		}
	}
	return "", false
}
