package runtimes

import (
	"slices"
	"strings"

	"github.com/jitscope/jitscope/jitdump"
)

// Files is a set of the kinds of file that a runtime writes for a profiler.
type Files uint8

// The kinds. Litter is a log that comes with the others, and is of no use to a profile.
const (
	Dump Files = 1 << iota
	Map
	Litter
)

// FilesIf returns files if the condition holds, and else none.
func FilesIf(condition bool, files Files) Files {
	if condition {
		return files
	}
	return 0
}

// Setting is an addition to an environment variable.
type Setting struct {
	Name, Value string
	// Separator goes between the value and what the user has set, which comes
	// last so that it wins. Without one, a variable that is set stays as it is.
	Separator string
}

// SetUp is how a runtime is made to announce its code. It needs Settings and Writes.
type SetUp struct {
	// Settings returns the switches that the launch lacks and its runtime accepts.
	// Files that they need go in the scratch folder.
	Settings func(l *Launch, scratch string) []Setting
	// Obstacle says why the settings leave a switch out, or is empty.
	Obstacle func(l *Launch) string
	// Arguments returns switches that go right after the command's name.
	Arguments func(l *Launch, scratch string) []string
	// Writes returns the files that a process started like this writes.
	Writes func(l *Launch) Files
	// MapStart starts the first name in each map that the runtime writes.
	MapStart string
	// LitterOwner returns the pid in the base name of its Litter, or 0 for any other name.
	LitterOwner func(name string) int32
	// DumpFolder reports whether a base name is that of a folder that it makes on the way to its dump.
	DumpFolder func(name string) bool
	// Obeyed is set for a library, which any program may turn on by itself.
	// It reports whether a dump's header says that the environment turned it on.
	Obeyed func(jitdump.Header) bool
}

// IsLibrary reports whether r, which may be nil, can be part of any program.
func (r *Runtime) IsLibrary() bool { return r != nil && r.SetUp != nil && r.SetUp.Obeyed != nil }

// MayHaveWritten reports whether a map whose first name is this can be the runtime's own, rather than its program's.
func (r *Runtime) MayHaveWritten(firstName string) bool {
	return r.SetUp != nil && strings.HasPrefix(firstName, r.SetUp.MapStart)
}

// LitterOwner returns the pid in the base name of any runtime's Litter, or 0 for any other name.
func (l List) LitterOwner(name string) (pid int32) {
	for _, r := range l {
		if pid == 0 && r.SetUp != nil && r.SetUp.LitterOwner != nil {
			pid = r.SetUp.LitterOwner(name)
		}
	}
	return pid
}

// IsDumpFolder reports whether a base name is that of a folder that a runtime makes on the way to its dump.
func (l List) IsDumpFolder(name string) bool {
	return slices.ContainsFunc(l, func(r *Runtime) bool {
		return r.SetUp != nil && r.SetUp.DumpFolder != nil && r.SetUp.DumpFolder(name)
	})
}

// Prepared is a launch in which runtimes announce their code.
type Prepared struct {
	Launch
	// Obstacles says why a runtime could not be set up.
	Obstacles map[*Runtime]string

	added     map[*Runtime][]Setting
	arguments []string
}

// Prepare adds the switches of every runtime to a launch's environment. scratch is
// an empty folder that lasts as long as the program.
func (l List) Prepare(launch Launch, scratch string) *Prepared {
	p := &Prepared{Launch: launch, Obstacles: map[*Runtime]string{}, added: map[*Runtime][]Setting{}}
	for _, r := range l {
		if r.SetUp != nil {
			p.add(r, scratch)
		}
	}
	return p
}

func (p *Prepared) add(r *Runtime, scratch string) {
	for _, add := range r.SetUp.Settings(&p.Launch, scratch) {
		switch old := p.Get(add.Name); {
		case add.Value == "" || old != "" && add.Separator == "":
			continue
		case old == "":
			p.set(add.Name, add.Value)
		default:
			p.set(add.Name, add.Value+add.Separator+old)
		}
		p.added[r] = append(p.added[r], add)
	}
	if r.SetUp.Arguments != nil {
		arguments := r.SetUp.Arguments(&p.Launch, scratch)
		p.Args = slices.Concat(p.Args[:1], arguments, p.Args[1:])
		p.arguments = append(p.arguments, arguments...)
	}
	if r.SetUp.Obstacle != nil {
		p.Obstacles[r] = r.SetUp.Obstacle(&p.Launch)
	}
}

// Caused returns the files that a process of runtime r writes only because of the set-up.
func (p *Prepared) Caused(r *Runtime, process Launch) Files {
	if r.SetUp == nil {
		return 0
	}
	without := process
	isOurs := func(arg string) bool { return slices.Contains(p.arguments, arg) }
	without.Args = slices.DeleteFunc(slices.Clone(process.Args), isOurs)
	for _, add := range p.added[r] {
		if before, after, found := strings.Cut(without.Get(add.Name), add.Value); found {
			without.set(add.Name, before+strings.TrimPrefix(after, add.Separator))
		}
	}
	return r.SetUp.Writes(&process) &^ r.SetUp.Writes(&without)
}
