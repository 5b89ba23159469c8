package pack

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"io"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

const (
	// A sample's raw data is these words, and then the site of each frame.
	threadWord = iota
	cutWord
	countWord
	headWords

	// sampleRoom is what a record's 16-bit size leaves for a sample's callchain and sites.
	sampleRoom = 1<<16 - 128
	maxFrames  = sampleRoom/4 - 8
)

// A sampleWriter writes the profile's samples as a perf.data. jitscope reads only their raw
// data back. The callchains, names and mappings are for other tools.
type sampleWriter struct {
	*writer
	batch  perfdata.Encoder
	events []*perfdata.Event
	sample perfdata.Sample
	// addrs has the address of each site in the process that owners has for it.
	addrs  []uint64
	owners []*image.Program
}

func (w *writer) writeSamples(dst io.WriterAt) error {
	n := len(w.View.Sites)
	s := &sampleWriter{writer: w, events: w.storedEvents(), addrs: make([]uint64, n), owners: make([]*image.Program, n)}
	s.batch.Event = s.events[0]
	out, err := perfdata.NewWriter(dst, binread.Little, s.events)
	if err != nil {
		return err
	}
	z := &compressor{out: out}
	const usualSample = 1 << 10
	s.batch.Buf = make([]byte, 0, min(usualSample*w.Profile.Samples.Len(), batchSize+maxPayload))
	s.addTaskRecords()
	for i := 0; i < w.Profile.Samples.Len() && err == nil; i++ {
		s.addSample(i)
		if len(s.batch.Buf) >= batchSize {
			s.batch.FinishedRound()
			s.batch.Buf, err = z.write(s.batch.Buf)
			err = cmp.Or(err, w.ctx.Err())
		}
	}
	if err == nil {
		s.batch.FinishedRound() // A file without records would count as unfinished.
		_, err = z.write(s.batch.Buf)
	}
	if err := cmp.Or(err, z.wait()); err != nil {
		return err
	}
	features := out.Describe(infoOf(&w.Profile.Meta))
	z.describe(features)
	return out.Finish(features)
}

func infoOf(m *model.Meta) perfdata.Info {
	info := perfdata.Info{
		Hostname: m.Hostname, OSRelease: m.OSRelease, Arch: m.Arch, Version: "jitscope", Command: m.Command,
	}
	if !m.Wall.IsZero() {
		info.WallTime, info.ClockTime = uint64(m.Wall.UnixNano()), m.Start
	}
	return info
}

func (w *writer) storedEvents() (events []*perfdata.Event) {
	const (
		dummy  = 9 // the software event that counts nothing
		fields = perfdata.SampleIdentifier | perfdata.SampleIP | perfdata.SampleTID | perfdata.SampleTime |
			perfdata.SamplePeriod | perfdata.SampleCallchain | perfdata.SampleRaw
		keptFlags = perfdata.FlagExcludeUser | perfdata.FlagExcludeKernel | perfdata.FlagFreq | perfdata.FlagUseClockID
	)
	for i, e := range w.Profile.Events {
		attr := perfdata.Attr{
			Type: perfdata.TypeSoftware, Config: dummy, SampleType: fields, Flags: perfdata.FlagSampleIDAll,
		}
		if i < len(w.Events) {
			recorded := w.Events[i]
			attr.Period, attr.ClockID = recorded.Period, recorded.ClockID
			attr.Flags |= recorded.Flags & keptFlags
			// Only its name tells what any other event was, and perf would take the raw data for a tracepoint's.
			if recorded.Type <= perfdata.TypeSoftware {
				attr.Type, attr.Config = recorded.Type, recorded.Config
			}
		}
		events = append(events, &perfdata.Event{Attr: attr, Name: e.Name, IDs: []uint64{uint64(i + 1)}})
	}
	return events
}

func (s *sampleWriter) addTaskRecords() {
	const readExec, longestName = 1 | perfdata.ProtExec, 4096
	for _, t := range s.Profile.Threads {
		name := t.Name[:min(len(t.Name), longestName)]
		s.batch.Comm(0, perfdata.Comm{PID: s.Profile.Processes[t.Process].PID, TID: t.TID, Name: name})
	}
	for _, p := range s.manifest.Processes {
		for _, m := range p.Mappings {
			path := string(s.manifest.Modules[m.Module].Path)
			id, _ := hex.DecodeString(s.manifest.Modules[m.Module].BuildID) // It was just encoded.
			s.batch.Mmap(max(m.Time, p.Start), perfdata.Mmap{
				PID: p.PID, TID: p.PID, Addr: uint64(m.Start), Size: uint64(m.End - m.Start), Offset: uint64(m.Offset),
				Prot: readExec, BuildID: id, Path: path[:min(len(path), longestName)],
			})
		}
	}
}

func (s *sampleWriter) addSample(i int) {
	p, out := s.Profile, &s.sample
	thread := &p.Threads[p.Samples.Thread[i]]
	program, cut := s.View.Programs[thread.Process], p.Samples.Cut[i]
	out.PID, out.TID, out.Time, out.Period = program.PID, thread.TID, p.Samples.Time[i], p.Samples.Period[i]
	raw, chain := append(out.Raw[:0], zeroPage[:4*headWords]...), out.Callchain[:0]
	var context uint64
	count := 0
	for node := p.Samples.Stack[i]; node != model.None &&
		p.Stacks.Item[node] != model.TruncatedSite; node = p.Stacks.Parent[node] {
		if count == maxFrames {
			cut = model.CutDepthLimit
			break
		}
		site := p.Stacks.Item[node]
		raw = binary.LittleEndian.AppendUint32(raw, uint32(site-1))
		count++
		if own := contextOf(p.Sites[site].Kind); own != context {
			context = own
			chain = append(chain, context)
		}
		chain = append(chain, s.address(program, site))
	}
	binary.LittleEndian.PutUint32(raw[4*threadWord:], uint32(p.Samples.Thread[i]))
	binary.LittleEndian.PutUint32(raw[4*cutWord:], uint32(cut))
	binary.LittleEndian.PutUint32(raw[4*countWord:], uint32(count))
	out.Raw, out.Callchain, out.IP = raw, chain[:min(len(chain), (sampleRoom-len(raw))/8)], 0
	mode := uint16(perfdata.ModeUser)
	if len(chain) > 0 {
		out.IP = chain[1]
		if chain[0] == perfdata.ContextKernel {
			mode = perfdata.ModeKernel
		}
	}
	s.batch.Event = s.events[p.Samples.Event[i]]
	s.batch.Sample(mode, out)
}

func contextOf(kind model.Kind) uint64 {
	if kind == model.Kernel {
		return perfdata.ContextKernel
	}
	return perfdata.ContextUser
}

// address works a site's address out anew, so that nothing else from a stack can get into the pack.
func (s *sampleWriter) address(p *image.Program, row int32) uint64 {
	if s.owners[row] != p {
		s.owners[row] = p
		s.addrs[row] = addressOf(p, s.View.Site(int(row)))
		if stored := &s.sites[row-1]; stored.Kind == kernelSite {
			s.addrs[row] = uint64(stored.Offset)
		}
	}
	return s.addrs[row]
}

// addressOf returns where a user site is or was in a program, or 0.
func addressOf(p *image.Program, s *image.Site) uint64 {
	switch {
	case s.Code != nil:
		return s.Code.Addr + s.Offset
	case s.Anonymous:
		return s.Offset
	}
	if m := mappingOf(p, s); m != nil {
		return m.Start + s.FileOffset - m.Offset
	}
	return 0
}
