package perfdata

import (
	"reflect"
	"testing"
)

func TestPerfSeesEachUserStackOnceAndJitscopeSeesBoth(t *testing.T) {
	event := &Event{Attr: Attr{SampleType: SampleTID | SampleCallchain | SampleRegsUser | SampleStackUser, RegsUser: 3}}
	want := Sample{
		Callchain: []uint64{ContextKernel, 1, ContextUser, 2, 3}, RegsABI: 2, Regs: []uint64{4, 5},
		Stack: []byte("the used part"),
	}
	kernel := Encoder{Event: event}
	kernel.Sample(ModeKernel, &want)
	decode := func(data []byte) (s Sample) {
		if err := (&Record{Data: data, Event: event}).Sample(&s); err != nil {
			t.Fatal(err)
		}
		return s
	}
	e := Encoder{Event: event}
	e.CopiedSample(kernel.Buf, len(kernel.Buf)-32)
	if got := decode(e.Buf); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	// Without the last word, it reads as in perf.
	if seen := decode(e.Buf[:len(e.Buf)-8]); !reflect.DeepEqual(seen.Callchain, want.Callchain) || len(seen.Stack) > 0 {
		t.Errorf("perf sees %+v", seen)
	}
}
