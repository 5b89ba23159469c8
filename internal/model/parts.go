package model

// The roles that both a thread and a native function can have.
const (
	Collector = "collector"
	Compiler  = "compiler"
)

// Part says whose work a sample caught.
type Part uint8

// The parts. InRuntime has all other native code of a process with a runtime, libraries included.
const (
	InProgram Part = iota
	InCollector
	InCompiler
	InRuntime
	InKernel
	InUnknown
	PartCount
)

// String returns the part as outputs spell it.
func (p Part) String() string {
	return [...]string{"program", Collector, Compiler, "runtime", "kernel", "unknown"}[p]
}

// Parts returns the part of each sample. In a process without a runtime, native code is the program.
func (p *Profile) Parts() []Part {
	own := p.ProgramFunctions()
	steps := make([]Part, len(p.Sites))
	for site := range steps {
		steps[site] = p.partOf(&p.Sites[site], own)
	}
	ofStack, underRuntime := make([]Part, p.Stacks.Len()), make([]bool, p.Stacks.Len())
	for stack, parent := range p.Stacks.Parent {
		caller, step := InRuntime, steps[p.Stacks.Item[stack]]
		if parent != None {
			caller, underRuntime[stack] = ofStack[parent], underRuntime[parent]
		}
		ofStack[stack] = caller.calling(step)
		underRuntime[stack] = underRuntime[stack] || step <= InCompiler || step == asCaller
	}
	hasRuntime := make([]bool, len(p.Processes))
	for i, stack := range p.Samples.Stack {
		if stack != None && underRuntime[stack] {
			hasRuntime[p.Threads[p.Samples.Thread[i]].Process] = true
		}
	}
	parts := make([]Part, p.Samples.Len())
	for i, stack := range p.Samples.Stack {
		part, thread := InUnknown, &p.Threads[p.Samples.Thread[i]]
		if stack != None {
			part = ofStack[stack]
		}
		parts[i] = part.onThread(thread.Role, hasRuntime[thread.Process])
	}
	return parts
}

// asCaller is the part of plumbing, which does its caller's work.
const asCaller = PartCount

// partOf says what a site tells by itself.
func (p *Profile) partOf(site *Site, own []bool) Part {
	if site.Kind == Kernel {
		return InKernel
	}
	for _, frame := range p.Frames[site.Frame : site.Frame+site.FrameCount] {
		switch role := p.Functions[frame.Function].Role; {
		case own[frame.Function]:
			return InProgram
		case role == Collector:
			return InCollector
		case role == Compiler:
			return InCompiler
		}
	}
	f := &p.Functions[p.Frames[site.Frame].Function]
	switch {
	case site.Symbol != None && p.Symbols[site.Symbol].Tier.Level == Interpreted:
		return InProgram // An interpreter's handler runs the program's bytecode.
	case f.Plumbing:
		return asCaller
	case site.Kind == Unknown, site.Kind == JIT && f.Name == "":
		return InUnknown
	}
	return InRuntime
}

// calling returns the part after a call. The collector and the compiler keep what they call in user space.
func (p Part) calling(callee Part) Part {
	isHelper := callee == InRuntime || callee == InUnknown
	if callee == asCaller || isHelper && p == InCompiler || (isHelper || callee == InCompiler) && p == InCollector {
		return p
	}
	return callee
}

func (p Part) onThread(role string, hasRuntime bool) Part {
	switch {
	case p == InKernel:
		return p
	case role == Collector || p == InCollector:
		return InCollector
	case role == Compiler || p == InCompiler:
		return InCompiler
	case role != "":
		return InRuntime
	case p == InRuntime && !hasRuntime:
		return InProgram
	}
	return p
}
