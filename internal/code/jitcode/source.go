// Package jitcode turns a runtime's dump or map into code and timed events, and
// corrects what real writers get wrong.
package jitcode

import (
	"errors"
	"sync"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/jitdump"
)

// maxName is the length at which names are cut.
const maxName = 64 << 10

// Source is one dump or map. Its Codes can be read from any goroutine.
type Source struct {
	File   *locate.File
	IsMap  bool
	Header jitdump.Header
	Codes  []Code
	// Events is in the order of the file until Retime sorts it. A map has none.
	Events []Event
	// Damage describes the first unreadable part, if any.
	Damage error
	// Shared reports whether several processes wrote to the dump.
	Shared bool

	bias    uint64
	names   []string // of a map's codes
	readers sync.Pool

	scriptsOnce sync.Once
	scripts     map[scriptKey]string
}

// Code is one compiled function. All but its place is read on demand.
type Code struct {
	Source     *Source
	Addr, Size uint64
	Time       uint64 // 0 if unknown
	// These are offsets of records in a dump, or 0. In a map, load is an index into names.
	load, lines, unwind int64
}

// Action is what an Event does.
type Action uint8

// The actions.
const (
	Load Action = iota
	Move
	Close
)

// Event is a change to a process's code.
type Event struct {
	Time       uint64
	Addr, From uint64 // From is where moved code was
	Code       int32  // index into Codes
	PID        uint32 // as the writer saw it
	Action     Action
}

// withRecord lends the record at offset to use.
func (s *Source) withRecord(offset int64, use func(*jitdump.Record) error) (err error) {
	r, ok := s.readers.Get().(*jitdump.Reader)
	if !ok {
		if r, err = jitdump.NewReader(s.File); err != nil {
			return err
		}
	}
	defer s.readers.Put(r)
	record, err := r.RecordAt(offset)
	if err != nil {
		return err
	}
	return use(record)
}

func (c *Code) withLoad(use func(jitdump.Load)) error {
	return c.Source.withRecord(c.load, func(r *jitdump.Record) error {
		load, err := r.Load()
		if err == nil && (load.Addr != c.Addr || uint64(len(load.Code)) != c.Size) {
			err = errors.New("the dump changed while it was read")
		}
		if err == nil {
			use(load)
		}
		return err
	})
}

// LastRecord returns the offset in its dump of the last record that describes the code.
func (c *Code) LastRecord() int64 { return max(c.load, c.lines) }

// Name returns the symbol as the runtime spells it, or "" if the file can no longer be read.
func (c *Code) Name() (name string) {
	if c.Source.IsMap {
		return c.Source.names[c.load]
	}
	_ = c.withLoad(func(l jitdump.Load) { name = l.Name[:min(len(l.Name), maxName)] })
	return name
}

// Bytes returns the machine code as the runtime logged it.
func (c *Code) Bytes() (code []byte, err error) {
	if c.Source.IsMap {
		return nil, errors.New("a perf map holds no machine code; have the runtime write a jitdump")
	}
	err = c.withLoad(func(l jitdump.Load) { code = append(code, l.Code...) })
	return code, err
}

// Unwinding returns the code's call frame tables as they were written, if it has any.
func (c *Code) Unwinding() (info jitdump.UnwindingInfo, ok bool) {
	if c.unwind == 0 {
		return info, false
	}
	err := c.Source.withRecord(c.unwind, func(r *jitdump.Record) (err error) {
		info, err = r.UnwindingInfo()
		info.Data = append([]byte(nil), info.Data...)
		return err
	})
	return info, err == nil
}
