package tinyjit

import (
	"fmt"
	"time"
	"unsafe"
)

const (
	// Room is the number of free bytes after each function.
	Room = 256

	slotSize = maxCodeSize + 2*Room
)

// Program is compiled code, ready to run.
type Program struct {
	// Functions is in the order of the source. Run calls the last one.
	Functions []*Function

	backend backend
	// memory has two slots for each function, which Move swaps.
	memory []byte
}

func load(functions []*Function, b backend) (*Program, error) {
	memory, err := mapExecutable(2 * len(functions) * slotSize)
	if err != nil {
		return nil, fmt.Errorf("cannot get executable memory: %w", err)
	}
	p := &Program{Functions: functions, backend: b, memory: memory}
	for i, f := range functions {
		p.place(f, 2*i)
	}
	p.link()
	return p, nil
}

func (p *Program) place(f *Function, slot int) {
	f.Code = append(p.memory[slot*slotSize:][:0], f.Code...)
}

func (p *Program) link() {
	for _, f := range p.Functions {
		for _, c := range f.calls {
			p.backend.link(f.Code[:c.end], int(address(c.target.Code)-address(f.Code))-c.end)
		}
		publish(address(f.Code), uintptr(len(f.Code)))
	}
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// Move gives f a new address and patches its callers, as a compacting collector would.
func (p *Program) Move(f *Function) {
	old := f.Code
	p.place(f, int(address(old)-address(p.memory))/slotSize^1)
	clear(old)
	p.link()
}

// Call calls the last function with x, and returns what it made of it.
func (p *Program) Call(x uint64) uint64 {
	return enter(address(p.Functions[len(p.Functions)-1].Code), x)
}

// Run calls the last function again and again, for at least the given time.
func (p *Program) Run(x uint64, duration time.Duration) uint64 {
	for start := time.Now(); time.Since(start) < duration; {
		x = p.Call(x)
	}
	return x
}
