package reading

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/code/memory"
	"github.com/jitscope/jitscope/internal/convert/machine"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// renameTime is how long a thread's name is believed. The kernel does not hear of every new one.
const renameTime = uint64(time.Second)

// A round is the span of some samples.
type round struct{ first, last uint64 }

// A process is a program that is being read. It is the walk.Space of its samples.
type process struct {
	*machine.Process
	follower *Follower
	file     *file
	feed     *image.Feed
	opened   Memory
	memory   *memory.Memory
	reader   runtimes.Reader // nil once it has given up
	finder   runtimes.Finder // nil if the runtime's reader sees to all generated code
	// runtime is the one that it had when its reading began. It may be nil.
	runtime *runtimes.Runtime
	others  otherFiles
	begun   bool   // in this round
	turn    uint64 // tells this process and round from all others
	saved   uint64 // when its facts were last written
	names   map[int32]threadName

	samples, tooDeep int
	// since is when the reader began, and firstSize that of its facts at the end of that window.
	since     uint64
	firstSize int
}

type threadName struct {
	name string
	// These are the times of the first and the latest sample for which it was read.
	first, read uint64
}

func (f *Follower) start(program *machine.Process, tid int32) *process {
	p := &process{Process: program, follower: f, file: f.fileOf(program.PID), names: map[int32]threadName{}}
	p.feed = &image.Feed{Program: p.Program, Catalog: &p.file.journal.Catalog}
	p.runtime = program.Runtime
	var err error
	p.opened, err = f.Open(tid, f.SetUp && p.runtime != nil)
	if err != nil && p.runtime != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ESRCH) {
		p.giveUp(&runtimes.Unreadable{
			Cause: fmt.Sprintf("its memory cannot be opened: %v", errors.Unwrap(err)),
			Fix:   "run jitscope with sudo, or start the program under jitscope record",
		})
	}
	if err != nil {
		return p // It has ended.
	}
	p.startReader()
	return p
}

func (p *process) startReader() {
	f := p.follower
	p.memory, p.since = memory.New(p.opened), f.now
	target := &runtimes.Process{
		PID: p.PID, Memory: p.memory, Journal: p.file.journal, Addresses: p.addresses, InnerTID: f.InnerTID,
		SymbolSize: p.symbolSize, HasCopies: f.HasCopies, NoSource: f.NoSource, Warn: f.warn,
	}
	target.IsGenerated = func(addr uint64) bool { return f.images.Sites[p.Process.Site(addr)].Anonymous }
	if f.SetUp {
		target.SetUp = func(addr uint64, value []byte) error {
			_, err := p.opened.WriteAt(value, int64(addr))
			return err
		}
	}
	p.file.journal.Start = p.Start
	target.Defined, target.FileAt = p.defined, p.fileAt
	p.reader = runtimes.Idle{}
	if p.runtime != nil {
		p.reader = p.runtime.NewReader(target)
	}
	if r := f.Runtimes.Finder(); r != nil && p.runtime.HostsOthers() {
		p.finder = r.NewFinder(target)
	}
}

func (f *Follower) end(p *process) {
	if p.reader != nil {
		p.reader.Finish(p.samples, p.tooDeep)
	}
	f.save(p)
	if p.opened != nil {
		_ = p.opened.Close() // Nothing is buffered.
	}
}

func (p *process) giveUp(why *runtimes.Unreadable) {
	p.reader, p.file.failed = nil, true
	p.follower.warn(model.Diagnostic{
		Code: "memory-not-read", Fix: why.Fix,
		Message: fmt.Sprintf("%s in process %d has only the names from its map, without inlining or lines: %s",
			p.Runtime.Name, p.PID, why.Cause),
	})
}

// begin starts the round for this process, once. It reports whether there is a reader.
func (p *process) begin(r round) bool {
	if p.reader != nil && !p.begun {
		p.begun, p.turn = true, p.follower.sites.nextTurn()
		p.memory.Forget()
		p.file.journal.Begin(r.first, r.last)
		if why, ok := errors.AsType[*runtimes.Unreadable](p.reader.Begin()); ok {
			p.giveUp(why)
		}
	}
	return p.reader != nil
}

func (p *process) addresses(binary string, symbols ...string) map[string]uint64 {
	// The largest comes first, since a runtime may map a part of its binary once more.
	bySize := func(a, b *image.Mapping) int { return cmp.Compare(b.End-b.Start, a.End-a.Start) }
	for _, m := range slices.SortedStableFunc(p.Mappings, bySize) {
		if !strings.HasPrefix(m.Binary.Name, binary) {
			continue
		}
		object, err := m.Binary.Open()
		if err != nil {
			continue
		}
		// A mapping can begin before its segment, and end after it. Its middle lies inside.
		half := (m.End - m.Start) / 2
		linked, mapped := object.Addr(m.Offset + half)
		if !mapped {
			continue
		}
		found := object.Addresses(symbols...)
		for name := range found {
			found[name] += m.Start + half - linked
		}
		return found
	}
	return nil
}

func (p *process) symbolSize(binary, symbol string) uint64 {
	for m := range p.Mappings {
		if !strings.HasPrefix(m.Binary.Name, binary) {
			continue
		}
		if object, err := m.Binary.Open(); err == nil {
			return objfile.SymbolSize(object, symbol)
		}
	}
	return 0
}

// nameThread asks again soon while a thread is young, since it may not be the runtime's yet.
func (p *process) nameThread(t *machine.Thread, now uint64) {
	known := p.names[t.TID]
	if known.read <= t.Renamed {
		known = threadName{first: now}
	} else if known.read+min(known.read-known.first, renameTime) >= now {
		return
	}
	name := p.reader.ThreadName(t.TID, t.Name)
	switch {
	case name == "":
		name = known.name
	case known.name == "":
		p.file.journal.NameThread(t.TID, t.Renamed, name)
	case name != known.name:
		p.file.journal.NameThread(t.TID, now, name)
	}
	p.names[t.TID] = threadName{name, known.first, now}
}

// Site implements walk.Space.
func (p *process) Site(addr uint64) int32 {
	slot := p.follower.sites.slot(addr)
	if slot.addr == addr && slot.turn == p.turn && !slot.isObject {
		return slot.site
	}
	site := p.Process.Site(addr)
	if p.follower.images.Sites[site].Kind == model.Native {
		return site
	}
	p.reader.Code(addr)
	if p.finder != nil && p.follower.images.Sites[site].Anonymous {
		p.finder.Code(addr)
	}
	return p.siteAt(addr, false, site)
}

// ObjectSite implements walk.Space.
func (p *process) ObjectSite(addr uint64) int32 {
	slot := p.follower.sites.slot(addr)
	if slot.addr == addr && slot.turn == p.turn && slot.isObject {
		return slot.site
	}
	p.reader.Object(addr)
	return p.siteAt(addr, true, p.UnknownSite())
}

// siteAt returns the site of what the journal has at an address, and remembers it for the round.
func (p *process) siteAt(addr uint64, isObject bool, otherwise int32) int32 {
	code := p.file.journal.At(addr)
	if code == nil {
		return otherwise
	}
	slot := p.follower.sites.slot(addr)
	if slot.addr != addr || slot.code != code {
		site := image.Site{Kind: model.JIT, Feed: p.feed, Code: code, Offset: addr - code.Addr}
		*slot = siteSlot{addr: addr, code: code, site: p.follower.images.Intern(site)}
	}
	slot.turn, slot.isObject = p.turn, isObject
	return slot.site
}

// Sites implements walk.Space.
func (p *process) Sites(frames []image.Frame) {
	for i := range frames {
		frames[i].Site = p.Site(frames[i].Addr)
	}
}

// Stepper implements walk.Space.
func (p *process) Stepper() runtimes.Stepper {
	if p.runtime == nil {
		return nil
	}
	return p.runtime.Step
}

// onlyBinaries keeps a machine from reading dumps and maps, which are not whole yet.
type onlyBinaries struct{ locate.Locator }

// Find implements locate.Locator.
func (l onlyBinaries) Find(r locate.Request, accept func(*locate.File) error) (*locate.File, error) {
	if r.Kind != locate.Binary && r.Kind != locate.VDSO {
		return nil, fs.ErrNotExist
	}
	return l.Locator.Find(r, accept)
}
