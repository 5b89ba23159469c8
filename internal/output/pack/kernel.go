package pack

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/jitscope/jitscope/internal/format/kallsyms"
	"github.com/jitscope/jitscope/internal/model"
)

// addKernel lists the sampled kernel functions in the form of /proc/kallsyms.
func (w *writer) addKernel() {
	var sampled []uint64
	for _, site := range w.Images.Sites {
		if site.Kind == model.Kernel {
			sampled = append(sampled, site.Offset)
		}
	}
	if len(sampled) == 0 {
		return
	}
	request := w.Images.Kernel.Request()
	w.manifest.Kernel = &kernel{BuildID: hex.EncodeToString(request.BuildID)}
	table, err := w.Images.Kernel.Symbols()
	if err != nil {
		w.manifest.Kernel.content = missing(err)
		return
	}
	symbols := map[uint64]kallsyms.Symbol{}
	for _, addr := range sampled {
		if s, ok := table.Lookup(addr); ok {
			symbols[s.Addr] = s
		}
	}
	// The format has no sizes, so a line that is not code ends each function.
	list := fmt.Appendf(nil, "%016x A %s\n", request.AnchorAddr, request.Anchor)
	for _, addr := range slices.Sorted(maps.Keys(symbols)) {
		s := symbols[addr]
		if list = fmt.Appendf(list, "%016x t %s", addr, s.Name); s.Module != "" {
			list = fmt.Appendf(list, "\t[%s]", s.Module)
		}
		list = append(list, '\n')
		if _, adjacent := symbols[addr+s.Size]; !adjacent {
			list = fmt.Appendf(list, "%016x a .end\n", addr+s.Size)
		}
	}
	w.manifest.Kernel.Entry = w.addBytes("kallsyms", list)
}
