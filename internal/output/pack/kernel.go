package pack

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/kallsyms"
)

// Unless a pack is private, the kernel's regions are moved to here, one after another.
const (
	madeUpKernel = 0xffff_c000_0000_0000
	madeUpAnchor = madeUpKernel - 2
	regionStride = 2 * image.MaxKernelOffset
)

// A storedKernel is the sampled part of the kernel, at the addresses that the pack gives it.
type storedKernel struct {
	kernel
	rows    map[*image.Region]int
	symbols map[uint64]kallsyms.Symbol
}

// kernelSite notes a site of the kernel, and returns its row.
func (w *writer) kernelSite(s *image.Site) site {
	if w.kernel == nil {
		w.kernel = &storedKernel{rows: map[*image.Region]int{}, symbols: map[uint64]kallsyms.Symbol{}}
	}
	k, row := w.kernel, site{Kind: kernelSite}
	if s.Region != nil {
		row.Region = new(k.regionRow(s.Region, w.Private))
	}
	move := func(addr uint64) uint64 {
		offset, known := s.Region.Offset(addr)
		switch {
		case w.Private:
			return addr
		case known:
			return uint64(k.Regions[*row.Region].Base) + offset
		}
		return madeUpKernel - 1 // It lies in no region, and so has no offset.
	}
	row.Offset = address(move(s.Offset))
	if symbol, ok := w.View.Images.Kernel.Lookup(s); ok && s.Region.Generated == "" {
		symbol.Addr = move(symbol.Addr)
		k.symbols[symbol.Addr] = symbol
	}
	return row
}

func (k *storedKernel) regionRow(r *image.Region, private bool) int {
	row, seen := k.rows[r]
	if seen {
		return row
	}
	start, end, base := r.Start, r.End, r.Base
	if !private {
		base = madeUpKernel + uint64(len(k.Regions))*regionStride
		start, end = base, base+min(r.End-r.Base, image.MaxKernelOffset)
	}
	k.rows[r] = len(k.Regions)
	k.Regions = append(k.Regions, region{
		Path: text(r.Path), Module: text(r.Module), Generated: text(r.Generated),
		Start: address(start), End: address(end), Base: address(base),
	})
	return k.rows[r]
}

// addKernel lists the sampled kernel functions in the form of /proc/kallsyms.
func (w *writer) addKernel() {
	k := w.kernel
	if k == nil {
		return
	}
	w.manifest.Kernel = &k.kernel
	request := w.View.Images.Kernel.Request()
	k.BuildID = hex.EncodeToString(request.BuildID)
	k.Anchor, k.AnchorAddr = text(request.Anchor), madeUpAnchor
	if w.Private {
		k.AnchorAddr = cmp.Or(address(request.AnchorAddr), k.AnchorAddr)
	}
	if _, err := w.View.Images.Kernel.Symbols(); err != nil {
		k.content = missing(err)
		return
	}
	k.Entry = w.addBytes("kallsyms", listSymbols(string(k.Anchor), uint64(k.AnchorAddr), k.symbols))
}

func listSymbols(anchor string, anchorAddr uint64, symbols map[uint64]kallsyms.Symbol) []byte {
	// The format has no sizes, so a line that is not code ends each function.
	list := fmt.Appendf(nil, "%016x A %s\n", anchorAddr, anchor)
	for _, addr := range slices.Sorted(maps.Keys(symbols)) {
		s := symbols[addr]
		list = fmt.Appendf(list, "%016x t %s", addr, s.Name)
		if s.Module != "" {
			list = fmt.Appendf(list, "\t[%s]", s.Module)
		}
		list = append(list, '\n')
		if _, adjacent := symbols[addr+s.Size]; !adjacent {
			list = fmt.Appendf(list, "%016x a .end\n", addr+s.Size)
		}
	}
	return list
}
