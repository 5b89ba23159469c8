package ledger

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert/machine"
	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

const page, pages = 0x1000, 16

var event = &perfdata.Event{Attr: perfdata.Attr{SampleType: perfdata.SampleTime, Flags: perfdata.FlagSampleIDAll}}

func recordsOf(encoded []byte) (records []perfdata.Record) {
	o := binread.Little
	for len(encoded) > 0 {
		data := encoded[:o.U16(encoded[6:])]
		records = append(records, perfdata.Record{
			Type: o.U32(data), Misc: o.U16(data[4:]), Data: data, Order: o, Event: event,
			Time: o.U64(data[len(data)-8:]),
		})
		encoded = encoded[len(data):]
	}
	return records
}

// history has processes that fork, execute, map, rename and end at random. It returns those that are left.
func history(random *rand.Rand, steps uint64) (records []perfdata.Record, running []int32) {
	e := perfdata.Encoder{Order: binread.Little, Event: event}
	e.Comm(1, perfdata.Comm{PID: 1, TID: 1, Name: "first", Exec: true})
	running = []int32{1}
	for step := uint64(2); step < steps; step++ {
		at, pid, name := step*1e6, running[random.IntN(len(running))], fmt.Sprint("p", step)
		switch kind := random.IntN(10); {
		case kind == 0:
			child := int32(step)
			e.Task(perfdata.RecordFork, at, perfdata.Task{PID: child, TID: child, ParentPID: pid, ParentTID: pid})
			running = append(running, child)
		case kind <= 2 && len(running) > 4:
			e.Task(perfdata.RecordExit, at, perfdata.Task{PID: pid, TID: pid})
			running = slices.DeleteFunc(running, func(other int32) bool { return other == pid })
		case kind == 3:
			e.Comm(at, perfdata.Comm{PID: pid, TID: pid, Name: name, Exec: random.IntN(3) == 0})
		default:
			e.Mmap(at, perfdata.Mmap{
				PID: pid, TID: pid, Addr: page * (1 + random.Uint64N(pages)), Size: page * (1 + random.Uint64N(4)),
				Offset: page * random.Uint64N(8), Prot: perfdata.ProtExec, Path: []string{"//anon", "/" + name}[kind%2],
			})
		}
	}
	return recordsOf(e.Buf), running
}

// describe says what a replay knows of some processes.
func describe(t *testing.T, records []perfdata.Record, pids []int32) (lines []string) {
	images := image.NewRegistry(locate.Chain{}, nil)
	m := machine.New(images, &perfdata.Info{})
	for i := range records {
		if err := m.Apply(&records[i]); err != nil {
			t.Fatal(err)
		}
	}
	for _, pid := range pids {
		p := m.Process(pid)
		line := fmt.Sprint(pid, p.Start, p.End, m.Thread(pid, pid).Name)
		for addr := uint64(page); addr < (pages+5)*page; addr += page {
			id := p.Site(addr)
			site := images.Sites[id]
			line += fmt.Sprint(" ", site.Kind, site.Anonymous, site.FileOffset)
			if site.Binary != nil {
				line += site.Binary.Name
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func TestRetellingGivesTheSameProcessesInFewRecords(t *testing.T) {
	for seed := range uint64(10) {
		records, running := history(rand.New(rand.NewPCG(seed, 0)), 5000)
		var l Ledger
		// Each CPU's buffer gives its records in turn.
		for round := range slices.Chunk(records, 10) {
			for i := range slices.Backward(round) {
				l.Add(&round[i])
			}
		}
		e := perfdata.Encoder{Order: binread.Little, Event: event}
		l.Retell(&e)
		retold := recordsOf(e.Buf)
		if got, want := describe(t, retold, running), describe(t, records, running); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\n got %q\nwant %q", seed, got, want)
		}
		if len(retold) > len(records)/5 || len(l.living) != len(running) {
			t.Errorf("seed %d: %d records for %d processes; %d run", seed, len(retold), len(l.living),
				len(running))
		}
	}
}
