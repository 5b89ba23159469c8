package html

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
)

// profileData is all that the first view needs. web/profile.js describes its fields.
// Times are microseconds from the first sample.
type profileData struct {
	Headings  []heading  `json:"headings"`
	Events    []event    `json:"events"`
	Event     int        `json:"event"`
	Processes []process  `json:"processes"`
	Threads   []thread   `json:"threads"`
	Tiers     []tier     `json:"tiers"`
	Functions []function `json:"functions"`
	Frames    struct {
		Function []int32 `json:"fn"`
		Tier     []int32 `json:"tier"`
	} `json:"frames"`
	Calls tree `json:"calls"`
	// Outside is the call that gathers the samples without program code, when only that is shown.
	Outside int32 `json:"outside"`
	// ProgramFirst says that the page opens with the program's code only.
	ProgramFirst bool `json:"programFirst,omitempty"`
	Samples      struct {
		Step   []int64  `json:"step"`
		Call   []int32  `json:"call"`
		Thread []int32  `json:"thread"`
		Event  []uint16 `json:"event"`
		// Weight is in model.FineUnits, and is left out if no event's periods vary.
		Weight []int64 `json:"weight,omitempty"`
	} `json:"samples"`
}

type event struct {
	Name    string `json:"name"`
	Samples int    `json:"samples"`
	// Micros is the time that a sample stands for, or 0 if the event is not a time.
	Micros  float64 `json:"micros"`
	Blocked bool    `json:"blocked,omitempty"`
}

type process struct {
	PID  int32  `json:"pid"`
	Name string `json:"name"`
}

type thread struct {
	Process int32  `json:"process"`
	TID     int32  `json:"tid"`
	Name    string `json:"name"`
}

type function struct {
	Name    string `json:"name"`
	Where   string `json:"where"`
	Program bool   `json:"program,omitempty"`
}

// newProfileData leaves Tiers to the caller, since later blocks add to them.
func newProfileData(p *model.Profile, tiers *table[tier]) *profileData {
	d := &profileData{
		Event: p.Meta.Event, Events: []event{}, Processes: []process{}, Threads: []thread{},
		ProgramFirst: isCrowdedOut(p),
	}
	for i, one := range p.Events {
		d.Headings = append(d.Headings, eventHeading(p, i))
		e := event{Name: model.Printable(one.Name), Samples: one.Samples, Blocked: one.OffCPU}
		if one.IsTime && one.Samples > 0 {
			e.Micros = float64(one.Period) / float64(one.Samples) / 1000
		}
		d.Events = append(d.Events, e)
	}
	for _, one := range p.Processes {
		d.Processes = append(d.Processes, process{one.PID, cmp.Or(model.Printable(one.Name), "process")})
	}
	for _, one := range p.Threads {
		d.Threads = append(d.Threads, thread{one.Process, one.TID, cmp.Or(model.Printable(one.Name), "thread")})
	}
	for i, own := range p.ProgramFunctions() {
		f := &p.Functions[i]
		d.Functions = append(d.Functions, function{
			model.Printable(f.Label), model.Printable(report.Where(p, f)), own,
		})
	}
	for _, f := range p.Frames {
		site := &p.Sites[f.Site]
		var t model.Tier
		if site.Symbol != model.None {
			t = p.Symbols[site.Symbol].Tier
		}
		d.Frames.Function = append(d.Frames.Function, f.Function)
		d.Frames.Tier = append(d.Frames.Tier, tiers.row(tierOf(site.Kind, t)))
	}
	d.addSamples(p, tiers)
	return d
}

// isCrowdedOut reports whether the runtime's own threads would fill the first view of a program that does have work.
func isCrowdedOut(p *model.Profile) bool {
	const leastPart = 5
	var program, beside int64
	frames := p.ProgramFrames()
	for i, part := range p.Parts() {
		switch call := p.Call(i); {
		case int(p.Samples.Event[i]) != p.Meta.Event || call == model.None:
		case frames[call] != model.None:
			program += p.Weight(i)
		case part == model.InCompiler || part == model.InCollector:
			beside += p.Weight(i)
		}
	}
	return leastPart*min(program, beside) > p.Events[p.Meta.Event].Whole()
}

func (d *profileData) addSamples(p *model.Profile, tiers *table[tier]) {
	calls := model.Tree{Parent: slices.Clone(p.Calls.Parent), Item: slices.Clone(p.Calls.Item)}
	addRoot := func(name string, kind model.Kind) int32 {
		d.Frames.Function = append(d.Frames.Function, int32(len(d.Functions)))
		d.Frames.Tier = append(d.Frames.Tier, tiers.row(tierOf(kind, model.Tier{})))
		d.Functions = append(d.Functions, function{Name: name})
		return calls.Add(model.None, int32(len(d.Frames.Function)-1))
	}
	outside, stackless := addRoot("[outside the program]", model.Native), addRoot("[no stack]", model.Unknown)

	if p.Meta.ProgramOnly {
		stackless = outside
	}

	s, n := &d.Samples, p.Samples.Len()
	s.Step, s.Call = make([]int64, n), make([]int32, n)
	s.Thread = append([]int32{}, p.Samples.Thread...)
	s.Event = append([]uint16{}, p.Samples.Event...)
	used := make([]bool, calls.Len())
	used[outside] = true
	var last int64
	for i := range n {
		s.Call[i] = p.Call(i)
		if s.Call[i] == model.None {
			s.Call[i] = stackless
		}
		used[s.Call[i]] = true
		now := max(last, micros(p, p.Samples.Time[i]))
		s.Step[i], last = now-last, now
	}
	if slices.ContainsFunc(p.Events, func(e model.Event) bool { return e.Varies }) {
		s.Weight = make([]int64, n)
		for i := range s.Weight {
			s.Weight[i] = p.FineWeight(i)
		}
	}
	var rowOf []int32
	d.Calls, rowOf = flatten(&calls, used)
	d.Outside = rowOf[outside]
	for i, call := range s.Call {
		s.Call[i] = rowOf[call]
	}
}

// micros puts a time on the page's axis. What lies outside the samples moves to the nearer end.
func micros(p *model.Profile, time uint64) int64 {
	return int64((max(min(time, p.Meta.End), p.Meta.Start) - p.Meta.Start) / 1000)
}
