package inject

import (
	"cmp"
	"debug/elf"
	"fmt"
	"sync"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/model"
)

const (
	functionAlignment = 16
	batchSize         = 128
	// maxFunction is far above real code. Only a damaged perf map claims more.
	maxFunction = 1 << 32
)

// machineOf takes a dump's own word, which some writers leave out, before the recording's.
func machineOf(claimed uint32, arch string) elf.Machine {
	if objfile.Arch(elf.Machine(claimed)) != "" {
		return elf.Machine(claimed)
	}
	return cmp.Or(objfile.Machine(arch), elf.EM_X86_64)
}

// A function is sampled code, with its place in an ELF file.
type function struct {
	origin
	object *Object
	offset uint64
	// perf has the whole function at base in the view mappedIn, if that is not nil.
	mappedIn *view
	base     uint64
}

type origin struct {
	code *jitcode.Code
	feed *image.Feed
}

// Object is an ELF file that the rewritten recording refers to.
type Object struct {
	Path      string
	Functions int

	next   uint64 // the offset of the next function
	elf    *elfFile
	listed []*function // from perf maps
}

// A library gathers the sampled code of all processes, in one file for each
// target. The code is read and encoded beside the replay.
type library struct {
	name      func(index int) string
	arch      func() string
	noLines   bool
	functions map[origin]*function
	objects   []*Object

	batch   []*function // waking the encoder for each one would cost more than encoding it
	queue   chan []*function
	encoder sync.WaitGroup
	err     error
}

func newLibrary(name func(int) string, arch func() string, noLines bool) *library {
	l := &library{
		name: name, arch: arch, noLines: noLines, functions: map[origin]*function{}, queue: make(chan []*function, 256),
	}
	l.encoder.Go(func() {
		for batch := range l.queue {
			for i := 0; i < len(batch) && l.err == nil; i++ {
				l.err = l.encode(batch[i])
			}
		}
	})
	return l
}

// function returns the function of a site, or nil if it is in no JIT code or in doubt.
func (l *library) function(site *image.Site) *function {
	if site.Code == nil || site.Code.Size >= maxFunction {
		return nil
	}
	key := origin{site.Code, site.Feed}
	f := l.functions[key]
	if f == nil {
		o := l.object(site.Code.Catalog)
		f = &function{origin: key, object: o, offset: o.next}
		o.next += site.Code.Size + -site.Code.Size%functionAlignment
		o.Functions++
		l.functions[key] = f
		l.batch = append(l.batch, f)
		if len(l.batch) == batchSize {
			l.queue <- l.batch
			l.batch = nil
		}
	}
	return f
}

func (l *library) object(s *jitcode.Catalog) *Object {
	t := target{machineOf(s.Machine, l.arch()), s.BigEndian, s.NamesOnly}
	for _, o := range l.objects {
		if o.elf.target == t {
			return o
		}
	}
	o := &Object{Path: l.name(len(l.objects)), next: textStart, elf: newELF(t)}
	l.objects = append(l.objects, o)
	return o
}

func (l *library) encode(f *function) error {
	o, size := f.object, f.code.Size
	if o.elf.namesOnly {
		o.elf.addCode(f.offset, size, nil)
		o.listed = append(o.listed, f)
		return nil
	}
	code, err := f.code.Bytes()
	if err != nil && f.code.Details() != nil {
		code, err = make([]byte, size), nil // Bytecode, and code that only called, still need their names.
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.code.Catalog.Path, err)
	}
	if o.elf.is32() && f.offset+size >= 1<<31 {
		return fmt.Errorf("%s: the sampled code is too large for a 32-bit ELF file", f.code.Catalog.Path)
	}
	o.elf.addCode(f.offset, size, code)
	if name := model.Printable(f.code.Name()); name != "" {
		o.elf.addSymbol(name, f.offset, size)
		if !l.noLines {
			o.elf.debug.add(name, f.offset, size, f.code.Lines())
		}
	}
	return nil
}

// close waits for the encoder, and completes the files.
func (l *library) close() error {
	l.queue <- l.batch
	close(l.queue)
	l.encoder.Wait()
	for _, o := range l.objects {
		// Only now is it known which maps a later process with the same pid rewrote.
		for _, f := range o.listed {
			if !f.feed.Superseded {
				o.elf.addSymbol(model.Printable(f.code.Name()), f.offset, f.code.Size)
			}
		}
		o.elf.seal()
	}
	return l.err
}
