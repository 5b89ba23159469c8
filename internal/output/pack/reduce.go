package pack

import (
	"debug/elf"
	"io"
	"maps"
	"slices"

	"github.com/jitscope/jitscope/internal/format/objfile"
)

// A reduction is a new ELF file with only the sampled part of a binary. The segments of
// code keep their places, so the recording's offsets and any tool's arithmetic still hold.
// What was not sampled in them is zeros.
type reduction struct {
	object *objfile.File
	// offsets has the file offsets of the samples, and code the ranges of their functions.
	offsets, code []span
	symbols       map[objfile.Symbol]bool

	// plan sets these. Zeros lie between the pieces.
	pieces  []piece
	omitted []span
}

type piece struct {
	at    uint64
	bytes []byte
}

const headerSize = objfile.HeaderSize

// segments returns those to keep. The first one stays too, but empty, since addresses are shown from its start.
func (r *reduction) segments() (kept []elf.Prog64) {
	_, fileSize := r.object.Raw()
	for _, p := range r.object.ELF.Progs {
		if p.Type != elf.PT_LOAD {
			continue
		}
		s := elf.Prog64{
			Type: uint32(p.Type), Flags: uint32(p.Flags), Vaddr: p.Vaddr, Paddr: p.Vaddr, Memsz: p.Memsz, Align: 1,
		}
		holds := func(sample span) bool { return sample[0]-p.Off < p.Filesz }
		if p.Flags&elf.PF_X != 0 || slices.ContainsFunc(r.offsets, holds) {
			s.Off, s.Align = min(p.Off, uint64(fileSize)), p.Align
			s.Filesz = min(p.Filesz, uint64(fileSize)-s.Off)
		}
		if s.Filesz > 0 || len(kept) == 0 {
			kept = append(kept, s)
		}
	}
	return kept
}

// plan lays the file out, and reads the code.
func (r *reduction) plan() {
	segments := r.segments()
	var loaded, read []span
	for _, s := range segments {
		loaded = append(loaded, span{s.Off, s.Off + s.Filesz})
	}
	loaded = subtract(merge(loaded), []span{{0, headerSize}})
	r.pieces = []piece{{}}
	for _, s := range subtract(loaded, subtract(loaded, merge(r.code))) {
		// An earlier pack may lack the code. It then stays omitted.
		if code, err := r.object.Read(s[0], s[1]-s[0]); err == nil {
			r.pieces = append(r.pieces, piece{s[0], code})
			read = append(read, s)
		}
	}
	r.omitted = subtract(loaded, read)
	f := r.object.ELF
	sketch := objfile.Sketch{
		Type: f.Type, Machine: f.Machine, Order: r.object.Order, BuildID: r.object.BuildID, Segments: segments,
		Symbols: slices.Collect(maps.Keys(r.symbols)),
	}
	header, tail, at := sketch.Encode()
	r.pieces[0].bytes = header
	r.pieces = append(r.pieces, piece{at, tail})
}

func (r *reduction) write(dst io.Writer) error {
	var at uint64
	for _, p := range r.pieces {
		for at < p.at {
			zeros := longGap[:min(p.at-at, uint64(len(longGap)))]
			if _, err := dst.Write(zeros); err != nil {
				return err
			}
			at += uint64(len(zeros))
		}
		if _, err := dst.Write(p.bytes); err != nil {
			return err
		}
		at += uint64(len(p.bytes))
	}
	return nil
}
