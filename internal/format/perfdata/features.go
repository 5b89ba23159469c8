package perfdata

import (
	"bytes"
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// Numbers of the feature sections.
const (
	FeatureBuildID    = 2
	FeatureHostname   = 3
	FeatureOSRelease  = 4
	FeatureVersion    = 5
	FeatureArch       = 6
	FeatureCPUs       = 7
	FeatureCommand    = 11
	FeatureEventDesc  = 12
	FeatureSampleTime = 21
	FeatureDirFormat  = 24
	FeatureCompressed = 27
	FeatureClockData  = 29
)

// Info is what a recording says about itself. Any field may be missing.
type Info struct {
	Hostname  string
	OSRelease string
	Version   string
	Arch      string // as uname -m
	Command   []string
	Execs     []Exec            // in time order; only jitscope stores them
	BuildIDs  map[string][]byte // by path; nil for a path that had several
	// WallTime is the Unix time in nanoseconds when the recording's clock read ClockTime.
	WallTime, ClockTime uint64
	TimeConv            *TimeConv
	// Symbols has the names that the recorder stored, by path. Only simpleperf does so.
	Symbols map[string]*SymbolFile
}

// Date returns the date at a time of the recording, or zero if it is not known.
func (i *Info) Date(at uint64) time.Time {
	if i.WallTime == 0 || at == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(i.WallTime+at-i.ClockTime))
}

// TimeConv relates the CPU's counter to perf's default clock.
type TimeConv struct {
	Shift, Mult, Zero, Cycles, Mask uint64
	Short                           bool
}

// Time converts counter ticks to nanoseconds.
func (t *TimeConv) Time(ticks uint64) uint64 {
	if t.Short {
		ticks = t.Cycles + (ticks-t.Cycles)&t.Mask
	}
	return t.Zero + ticks>>t.Shift*t.Mult + ticks&(1<<t.Shift-1)*t.Mult>>t.Shift
}

func (f *File) readFeatures(table uint64, bitmap []byte) {
	has := func(n int) bool { return f.Order.U64(bitmap[n/64*8:])>>(n%64)&1 != 0 }
	if f.Order == binread.Big && !has(FeatureHostname) && has(32+FeatureHostname) {
		has = func(n int) bool { return f.Order.U32(bitmap[n/32*4:])>>(n%32)&1 != 0 } // a 32-bit recorder
	}
	budget := uint64(f.Parts[0].Size)
	for n := range 256 {
		if !has(n) {
			continue
		}
		entry, err := f.read(Section{table, 16})
		table += 16
		var content []byte
		if err == nil {
			s := f.section(entry)
			s.Size = min(s.Size, budget)
			content, err = f.read(s)
		}
		if err != nil {
			f.damaged(0, "the description after its records is cut off or damaged")
			continue
		}
		budget -= uint64(len(content))
		f.addFeature(n, content)
	}
}

func featureString(c *binread.Cursor) string { return binread.CString(c.Bytes(uint64(c.U32()))) }

func (f *File) addFeature(n int, content []byte) {
	f.Features[n] = content
	c := binread.New(content, f.Order)
	switch n {
	case FeatureBuildID:
		for len(content) >= headerSize {
			size := int(f.Order.U16(content[6:]))
			if size < headerSize || size > len(content) {
				break
			}
			f.addBuildID(content[:size])
			content = content[size:]
		}
	case FeatureHostname:
		f.Info.Hostname = featureString(&c)
	case FeatureOSRelease:
		f.Info.OSRelease = featureString(&c)
	case FeatureVersion:
		f.Info.Version = featureString(&c)
	case FeatureArch:
		f.Info.Arch = featureString(&c)
	case FeatureCommand:
		f.Info.Command = nil
		for count := c.U32(); count > 0 && c.Len() > 0; count-- {
			f.Info.Command = append(f.Info.Command, featureString(&c))
		}
		f.Info.Execs = readExecs(&c)
	case FeatureEventDesc:
		f.nameEvents(&c)
	case featureSimpleperfFiles:
		f.readSymbolFiles(content, f.decodeSymbolFile)
	case featureSimpleperfFiles2:
		f.readSymbolFiles(content, decodeSymbolMessage)
	case FeatureClockData:
		c.Bytes(8)
		f.Info.WallTime, f.Info.ClockTime = c.U64(), c.U64()
	}
}

func (f *File) nameEvents(c *binread.Cursor) {
	count, size := c.U32(), c.U32()
	for i := 0; i < int(count) && c.OK(); i++ {
		c.Bytes(uint64(size))
		idCount := c.U32()
		name := featureString(c)
		ids := c.Array(uint64(idCount), 8)
		var e *Event
		if len(ids) > 0 {
			e = f.byID[f.Order.U64(ids)]
		}
		if e == nil && i < len(f.Events) {
			e = f.Events[i]
		}
		if e != nil && name != "" {
			e.Name = name
		}
	}
}

const miscBuildIDSize = 1 << 15

func (f *File) addBuildID(entry []byte) {
	if len(entry) <= 36 {
		return
	}
	misc := f.Order.U16(entry[4:])
	if misc&miscModeMask > ModeUser {
		return // a guest's file of the same path
	}
	id := entry[12:32]
	if misc&miscBuildIDSize != 0 {
		id = id[:min(entry[32], 20)]
	}
	if f.Info.BuildIDs == nil {
		f.Info.BuildIDs = map[string][]byte{}
	}
	path := binread.CString(entry[36:])
	if old, seen := f.Info.BuildIDs[path]; seen && !bytes.Equal(old, id) {
		id = nil
	}
	f.Info.BuildIDs[path] = slices.Clone(id)
}

// absorb takes in the records that describe the recording itself.
func (f *File) absorb(r *Record) {
	body := r.Data[headerSize:]
	c := binread.New(body, f.Order)
	switch r.Type {
	case RecordAttr:
		c.U32()
		size := max(int(c.U32()), oldestAttrSize)
		if size <= len(body) {
			f.addEvent(body[:size], body[size:])
		}
	case RecordFeature:
		if n := c.U64(); n < 256 && c.Len() > 0 {
			f.addFeature(int(n), slices.Clone(body[8:]))
		}
	case RecordBuildID:
		f.addBuildID(r.Data)
	case RecordEventUpdate:
		const updateName = 2
		if kind, e := c.U64(), f.byID[c.U64()]; kind == updateName && e != nil && c.Len() > 0 {
			e.Name = binread.CString(body[16:])
		}
	case RecordTimeConv:
		t := &TimeConv{Shift: c.U64(), Mult: c.U64(), Zero: c.U64(), Cycles: c.U64(), Mask: c.U64()}
		hasZero := c.U8() != 0 || !c.OK() // the old, short form has no flags
		t.Short = c.U8() != 0
		if hasZero && t.Mult != 0 && t.Shift < 64 {
			f.Info.TimeConv = t
		}
	}
}
