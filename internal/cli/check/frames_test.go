package check

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/format/jitnote"
	"github.com/jitscope/jitscope/jitdump"
	"github.com/jitscope/jitscope/jitlog"
)

const (
	loop     = "\xff\xcf\x75\xfc" // dec edi; jnz
	leaf     = loop + "\xc3"
	sized    = "\x48\x83\xec\x18" + loop + "\x48\x83\xc4\x18\xc3" // sub rsp,24 ... add rsp,24; ret
	framed   = "\x55\x48\x89\xe5" + loop + "\x5d\xc3"
	pushing  = "\x48\x83\xec\x18\x53\xff\xd7\x5b\x48\x83\xc4\x18\xc3" // sub; push rbx; call rdi; pop; add; ret
	sideExit = loop + "\x48\x83\xc4\x18\xc3"
	// str x30,[sp,#-16]!; blr x0; ldr x30,[sp],#16; ret
	armSized = "\xfe\x0f\x1f\xf8\x00\x00\x3f\xd6\xfe\x07\x41\xf8\xc0\x03\x5f\xd6"
)

func (b *builder) described(addr uint64, code string, frame jitlog.Frame, mapped bool) {
	table, err := frame.AppendTable(nil, []byte(code))
	b.done(err)
	info := jitdump.UnwindingInfo{Data: table, HeaderSize: 20}
	if mapped {
		info.MappedSize = uint64(len(table))
	}
	b.done(b.w.WriteUnwindingInfo(b.time, info))
	b.loadCode(addr, "f", []byte(code))
}

func (b *builder) expect(t *testing.T, name string) {
	t.Helper()
	if got := faultsOf(t, "jit-7.dump", b.Bytes()); !slices.Equal(got, b.want) {
		t.Errorf("%s: got %v, want %v", name, got, b.want)
	}
}

func TestFramesAgainstTheirCode(t *testing.T) {
	const disagrees, noTable = "unwind-disagrees", "no-unwind-table"
	steps := func(s ...jitlog.Step) *jitlog.Frame { return &jitlog.Frame{Steps: s} }
	for name, c := range map[string]struct {
		code  string
		frame *jitlog.Frame
		fault string
	}{
		"leaf":                    {leaf, &jitlog.Frame{}, ""},
		"sized":                   {sized, &jitlog.Frame{Size: 24}, ""},
		"framed":                  {framed, &jitlog.Frame{Pointer: true}, ""},
		"side trace":              {sideExit, steps(jitlog.Step{Op: jitlog.Grow, N: 24}), ""},
		"arm64":                   {armSized, &jitlog.Frame{Size: 16}, ""},
		"sized as a leaf":         {sized, &jitlog.Frame{}, disagrees},
		"framed as a leaf":        {framed, &jitlog.Frame{}, disagrees},
		"arm64 as a leaf":         {armSized, &jitlog.Frame{}, disagrees},
		"another size":            {sized, steps(jitlog.Step{End: 4, Op: jitlog.Grow, N: 40}), disagrees},
		"a forgotten push":        {pushing, &jitlog.Frame{Size: 24}, disagrees},
		"an unsaved pointer":      {framed, steps(jitlog.Step{End: 1, Op: jitlog.Grow, N: 8}), disagrees},
		"framed, no table":        {framed, nil, ""},
		"a bare return":           {"\x89\xf8\xc3", nil, ""},
		"a part of a function":    {loop + "\x5d\xc3", nil, ""},
		"sized, no table":         {sized, nil, noTable},
		"looping leaf, no table":  {leaf, nil, noTable},
		"arm64 without its table": {armSized, nil, noTable},
	} {
		b, arch := build(jitdump.Header{}), jitlog.AMD64
		if c.code == armSized {
			arch = jitlog.ARM64
			b.patch(12, 183)
		}
		if c.fault != "" {
			b.fault(c.fault)
		}
		if c.frame == nil {
			b.loadCode(f1, "f", []byte(c.code))
		} else {
			c.frame.Arch = arch
			b.described(f1, c.code, *c.frame, true)
		}
		b.expect(t, name)
	}
}

func TestRoomForATable(t *testing.T) {
	frame := jitlog.Frame{Arch: jitlog.AMD64, Size: 24}
	b := build(jitdump.Header{})
	b.fault("unwind-no-room").described(f1, sized, frame, false)
	b.described(f2, sized, frame, true)
	b.fault("unwind-no-room").loadCode(f2+16, "neighbour", []byte(framed))
	b.described(f2+size, sized, frame, true)
	b.loadCode(f2+2*size, "far enough", []byte(framed))
	b.expect(t, "room")
}

func (b *builder) details(addr uint64, calls ...jitnote.Inline) {
	b.Write(jitnote.DetailsRecord(b.time, addr, "optimized", calls))
}

func (b *builder) note(kind jitnote.Kind, addr uint64, numbers ...uint64) {
	content, err := binary.Append(nil, binary.LittleEndian, numbers)
	b.done(err)
	b.Write(jitnote.Record(b.time, kind, addr, content))
}

func TestNotes(t *testing.T) {
	call := func(start, end uint32) jitnote.Inline { return jitnote.Inline{Name: "g", Start: start, End: end} }
	for name, write := range map[string]func(*builder){
		"sound": func(b *builder) {
			b.details(f1, call(4, 8), call(0, 16), call(16, size))
			b.lines(f1, f1)
			b.load(f1)
			b.note(jitnote.Moved, f2, f1, 1)
			b.load(f2)
			b.note(jitnote.Unload, f2, size, 7)
		},
		"outside":  func(b *builder) { b.fault("bad-inline").details(f1, call(0, size+1)); b.load(f1) },
		"crossing": func(b *builder) { b.fault("bad-inline").details(f1, call(0, 8), call(4, 12)); b.load(f1) },
		"stray":    func(b *builder) { b.fault("bad-note").details(f2); b.load(f1) },
		"last":     func(b *builder) { b.load(f1); b.fault("bad-note").details(f1) },
		"unended":  func(b *builder) { b.fault("bad-note").details(f1, call(0, 8)); b.patch(-1, 'x'); b.load(f1) },
		"short":    func(b *builder) { b.fault("bad-note").note(jitnote.Unload, f1, size) },
		"no range": func(b *builder) { b.fault("bad-note").note(jitnote.Unload, f1, 0, 7) },
		"kind":     func(b *builder) { b.fault("bad-note").note(9, f1) },
		"not moved": func(b *builder) {
			b.load(f1)
			b.fault("bad-note").note(jitnote.Moved, f2, f1+1, 1)
			b.load(f2)
		},
		"after the lines": func(b *builder) { b.fault("lines-without-load").lines(f1, f1); b.details(f1); b.load(f1) },
	} {
		b := build(jitdump.Header{})
		write(b)
		b.expect(t, name)
	}
}
