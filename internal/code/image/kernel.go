package image

import (
	"sync"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/kallsyms"
)

// Region is the kernel's image, one of its modules, or a function that it generated.
type Region struct {
	Path       string
	Start, End uint64
	// Base is what offsets count from: Start, or the image's anchor if that is 0.
	Base      uint64
	Module    string // as kallsyms spells it; empty for the image
	Generated string // the function's name
}

// MaxKernelOffset is more than any kernel's code takes. A larger offset could give the kernel's place away.
const MaxKernelOffset = 128 << 20

// Offset returns an address's distance from Base, if that tells nothing of where the kernel lies. r may be nil.
func (r *Region) Offset(addr uint64) (offset uint64, ok bool) {
	if r == nil || addr-r.Base >= MaxKernelOffset {
		return 0, false
	}
	return addr - r.Base, true
}

// Kernel is the recorded kernel.
type Kernel struct {
	files locate.Locator
	shelf *Shelf // may be nil
	mu    sync.Mutex
	// request is empty until the recording says where the kernel lay.
	request locate.Request
	symbols *kernelSymbols // nil until they are needed
}

// Identify says which kernel was recorded, and where one of its symbols lay.
func (k *Kernel) Identify(buildID []byte, anchor string, addr uint64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.request = locate.Request{
		Kind: locate.KernelSymbols, Path: "kallsyms", BuildID: buildID, Anchor: anchor, AnchorAddr: addr,
	}
}

// Request returns what Identify was told.
func (k *Kernel) Request() locate.Request { return k.request }

// Symbols returns the kernel's symbols, if they are those of the recorded boot.
// It may lack the modules.
func (k *Kernel) Symbols() (*kallsyms.Table, error) { return k.source().image() }

func (k *Kernel) source() *kernelSymbols {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case k.symbols != nil:
	case k.shelf != nil:
		k.symbols = k.shelf.kernelSymbols(k.request)
	default:
		k.symbols = newKernelSymbols(k.files, k.request)
	}
	return k.symbols
}

// Lookup returns the function that holds a site of the kernel.
func (k *Kernel) Lookup(site *Site) (kallsyms.Symbol, bool) {
	region := site.Region
	if region == nil {
		return kallsyms.Symbol{}, false
	}
	if region.Generated != "" {
		return kallsyms.Symbol{Name: region.Generated, Addr: region.Start, Size: region.End - region.Start}, true
	}
	table, err := k.Symbols()
	if err == nil && table.OnlyImage && region.Module != "" {
		table, err = k.source().whole()
	}
	if err != nil {
		return kallsyms.Symbol{}, false
	}
	// A module may have been unloaded, or loaded elsewhere, since the recording.
	found, ok := table.Lookup(site.Offset)
	// The last function of the image can seem to reach to the first module, which would give that one's place away.
	found.Size = min(found.Size, region.End-found.Addr)
	if found.Size >= MaxKernelOffset {
		found.Size = 0
	}
	return found, ok && found.Module == region.Module && found.Addr >= region.Start
}
