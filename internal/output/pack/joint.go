package pack

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/kallsyms"
	"github.com/jitscope/jitscope/internal/model"
)

// A joint makes one process or thread of the rows that several packs have for it.
// Its methods take a nil joint, which stands for a pack that is read alone.
type joint struct {
	member   *member
	programs map[programKey]*image.Program
	threads  map[threadKey]*image.Thread
	// reached has the time of the last sample in the earlier packs, and reaching in this one.
	reached, reaching map[series]uint64
	kernel            *joinedKernel
	code              jointCode
}

type programKey struct {
	host         string
	pid          int32
	start, shift uint64
}

type threadKey struct {
	program *image.Program
	tid     int32
	start   uint64
}

type series struct {
	thread *image.Thread
	event  string
}

func newJoint(kernel *joinedKernel) *joint {
	return &joint{
		programs: map[programKey]*image.Program{}, threads: map[threadKey]*image.Thread{},
		reached: map[series]uint64{}, reaching: map[series]uint64{}, kernel: kernel,
	}
}

func (j *joint) begin(m *member) {
	j.member = m
	maps.Copy(j.reached, j.reaching)
	clear(j.reaching)
}

// time moves one onto the folder's clock. One that is not known stays 0.
func (j *joint) time(t uint64) uint64 {
	if j == nil || t == 0 {
		return t
	}
	return uint64(max(int64(t+j.member.shift), 1))
}

// program returns the earlier row of a program, brought up to date, or else the program itself.
func (j *joint) program(p *image.Program) *image.Program {
	if j == nil {
		return p
	}
	key := programKey{j.member.info.Hostname, p.PID, p.Start, j.member.shift}
	known := j.programs[key]
	if known == nil {
		j.programs[key] = p
		return p
	}
	known.Name, known.End, known.Runtime = p.Name, cmp.Or(p.End, known.End), cmp.Or(p.Runtime, known.Runtime)
	if known.Command == nil {
		known.Command = p.Command
	}
	for _, engine := range p.Engines {
		known.AddEngine(engine)
	}
	return known
}

// thread is as program.
func (j *joint) thread(t *image.Thread) *image.Thread {
	if j == nil {
		return t
	}
	key := threadKey{t.Program, t.TID, t.Start}
	known := j.threads[key]
	if known == nil {
		j.threads[key] = t
		return t
	}
	first := model.FormerName{Until: j.time(j.member.start), Name: known.Name}
	if n := len(known.Earlier); n > 0 && known.Earlier[n-1].Until > first.Until {
		return known // The two packs overlap.
	}
	if len(t.Earlier) > 0 || t.Name != known.Name {
		known.Earlier = slices.Concat(known.Earlier, []model.FormerName{first}, t.Earlier)
	}
	known.Name, known.End = t.Name, cmp.Or(t.End, known.End)
	return known
}

// isNew is false for a sample of a stretch that an earlier pack had, such as a copy.
func (j *joint) isNew(t *image.Thread, event string, time uint64) bool {
	if j == nil {
		return true
	}
	key := series{t, event}
	if last, seen := j.reached[key]; seen && time <= last {
		return false
	}
	j.reaching[key] = time
	return true
}

// A joinedKernel has the sampled functions of all packs, each of which has made up its own addresses for them.
type joinedKernel struct {
	regions map[regionKey]*image.Region
	symbols map[uint64]kallsyms.Symbol
	// failure is why the first pack without names has none.
	failure error
}

type regionKey struct {
	buildID, path, module, generated string
}

const joinedAnchor = "_text"

// move returns a site of a pack's own kernel as one of the joined kernel.
func (k *joinedKernel) move(own *image.Kernel, s image.Site) image.Site {
	offset, known := s.Region.Offset(s.Offset)
	if !known {
		return image.Site{Kind: model.Kernel, Offset: madeUpKernel - 1}
	}
	if k.regions == nil {
		k.regions, k.symbols = map[regionKey]*image.Region{}, map[uint64]kallsyms.Symbol{}
	}
	key := regionKey{hex.EncodeToString(own.Request().BuildID), s.Region.Path, s.Region.Module, s.Region.Generated}
	if k.regions[key] == nil {
		r, base := *s.Region, madeUpKernel+uint64(len(k.regions))*regionStride
		r.Start, r.End, r.Base = base, base+min(r.End-r.Base, image.MaxKernelOffset), base
		k.regions[key] = &r
	}
	region := k.regions[key]
	if symbol, ok := own.Lookup(&s); ok && region.Generated == "" {
		symbol.Addr += region.Base - s.Region.Base
		k.symbols[symbol.Addr] = symbol
	} else if _, err := own.Symbols(); k.failure == nil {
		k.failure = err
	}
	return image.Site{Kind: model.Kernel, Region: region, Offset: region.Base + offset}
}

func (*joinedKernel) identify(kernel *image.Kernel) { kernel.Identify(nil, joinedAnchor, madeUpAnchor) }
