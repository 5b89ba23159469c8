package inspect

import (
	"context"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"

	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

// The names of record types: the kernel's from 1, and perf's own from RecordAttr.
var (
	kernelTypes = strings.Fields(
		`MMAP LOST COMM EXIT THROTTLE UNTHROTTLE FORK READ SAMPLE MMAP2 AUX ITRACE_START LOST_SAMPLES
		SWITCH SWITCH_CPU_WIDE NAMESPACES KSYMBOL BPF_EVENT CGROUP TEXT_POKE AUX_OUTPUT_HW_ID CALLCHAIN_DEFERRED`)
	perfTypes = strings.Fields(
		`ATTR EVENT_TYPE TRACING_DATA BUILD_ID FINISHED_ROUND ID_INDEX AUXTRACE_INFO AUXTRACE AUXTRACE_ERROR
		THREAD_MAP CPU_MAP STAT_CONFIG STAT STAT_ROUND EVENT_UPDATE TIME_CONV FEATURE COMPRESSED
		FINISHED_INIT COMPRESSED2 BPF_METADATA`)
)

func typeName(t uint32) string {
	switch {
	case t-1 < uint32(len(kernelTypes)):
		return kernelTypes[t-1]
	case t-perfdata.RecordAttr < uint32(len(perfTypes)):
		return perfTypes[t-perfdata.RecordAttr]
	}
	return "UNKNOWN_" + strconv.FormatUint(uint64(t), 10)
}

// Recording lists a perf.data in file order, and returns its first damage.
func (p *Printer) Recording(ctx context.Context, f *perfdata.File) (damage, err error) {
	if err := p.recordingHeader(f); err != nil {
		return nil, err
	}
	var sample perfdata.Sample
	err = f.Records(ctx, func(r *perfdata.Record) error {
		p.begin(r.Offset, typeName(r.Type))
		p.int("size", int64(len(r.Data)))
		if r.Time != 0 {
			p.uint("time", r.Time)
		}
		var failure error
		switch {
		case r.Type == perfdata.RecordSample:
			failure = p.sample(r, &sample)
		case r.Type == perfdata.RecordAttr && len(f.Events) > 0:
			p.event(f.Events[len(f.Events)-1])
		default:
			failure = p.sideband(r)
		}
		p.fault(failure)
		damage = first(damage, failure)
		return p.end()
	})
	if len(f.Damage) > 0 {
		damage = errors.New(f.Damage[0].Reason)
	}
	return damage, err
}

func (p *Printer) recordingHeader(f *perfdata.File) error {
	p.begin(0, "HEADER")
	p.text("format", "perf.data")
	p.text("byte_order", byteOrder(f.Order == binread.Big))
	p.bool("pipe", f.Pipe)
	for _, field := range [][2]string{
		{"arch", f.Info.Arch}, {"hostname", f.Info.Hostname}, {"os_release", f.Info.OSRelease},
		{"perf_version", f.Info.Version}, {"command", strings.Join(f.Info.Command, " ")},
	} {
		if field[1] != "" {
			p.text(field[0], field[1])
		}
	}
	p.list("events", len(f.Events), func(i int) { p.event(f.Events[i]) })
	return p.end()
}

func (p *Printer) event(e *perfdata.Event) {
	p.text("event", e.Name)
	if e.Flags&perfdata.FlagFreq != 0 {
		p.uint("frequency", e.Period)
	} else {
		p.uint("period", e.Period)
	}
	p.hex("sample_type", e.SampleType)
	p.bool("monotonic", e.Monotonic())
}

func (p *Printer) thread(pid, tid int32) {
	p.int("pid", int64(pid))
	p.int("tid", int64(tid))
}

func (p *Printer) sample(r *perfdata.Record, s *perfdata.Sample) error {
	if err := r.Sample(s); err != nil {
		return err
	}
	has := r.Event.SampleType
	p.text("event", r.Event.Name)
	if has&perfdata.SampleTID != 0 {
		p.thread(s.PID, s.TID)
	}
	if has&perfdata.SampleCPU != 0 {
		p.uint("cpu", uint64(s.CPU))
	}
	if s.Period != 0 {
		p.uint("period", s.Period)
	}
	if has&perfdata.SampleIP != 0 {
		p.hex("ip", s.IP)
	}
	if has&perfdata.SampleStackUser != 0 {
		p.int("stack_size", int64(len(s.Stack)))
	}
	if has&perfdata.SampleCallchain != 0 {
		p.hexList("callchain", s.Callchain)
	}
	return nil
}

// sideband adds the fields of the records that describe processes and their code.
func (p *Printer) sideband(r *perfdata.Record) error {
	switch r.Type {
	case perfdata.RecordMmap, perfdata.RecordMmap2:
		m, err := r.Mmap()
		p.thread(m.PID, m.TID)
		p.hex("addr", m.Addr)
		p.uint("length", m.Size)
		p.hex("file_offset", m.Offset)
		p.bool("executable", m.Prot&perfdata.ProtExec != 0)
		if len(m.BuildID) > 0 {
			p.text("build_id", hex.EncodeToString(m.BuildID))
		}
		p.text("path", m.Path)
		return err
	case perfdata.RecordComm:
		c, err := r.Comm()
		p.thread(c.PID, c.TID)
		p.bool("exec", c.Exec)
		p.text("name", c.Name)
		return err
	case perfdata.RecordFork, perfdata.RecordExit:
		t, err := r.Task()
		p.thread(t.PID, t.TID)
		p.int("parent_pid", int64(t.ParentPID))
		p.int("parent_tid", int64(t.ParentTID))
		return err
	case perfdata.RecordKsymbol:
		k, err := r.Ksymbol()
		p.hex("addr", k.Addr)
		p.uint("length", uint64(k.Size))
		p.bool("removed", k.Removed)
		p.text("name", k.Name)
		return err
	case perfdata.RecordLost, perfdata.RecordLostSamples:
		p.uint("lost", r.Lost())
	}
	if pid, tid, ok := r.Origin(); ok {
		p.thread(pid, tid)
	}
	return nil
}
