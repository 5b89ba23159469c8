package symbolize

import (
	"context"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/jitscope/jitscope/internal/image"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/objfile"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// nameNative names sites of one binary.
func (s *symbolizer) nameNative(ctx context.Context, sites []int32) {
	binary := s.images.Sites[sites[0]].Binary
	object, err := binary.Open()
	symbols := map[uint64]*symbol{}
	for _, site := range sites {
		n := &s.namings[site]
		if n.offset = s.images.Sites[site].FileOffset; err != nil || ctx.Err() != nil {
			continue
		}
		addr, mapped := object.Addr(n.offset)
		if !mapped {
			continue
		}
		n.offset = addr
		if found, ok := object.Lookup(addr); ok {
			if symbols[found.Addr] == nil {
				symbols[found.Addr] = nativeSymbol(binary, found)
			}
			n.symbol = symbols[found.Addr]
		}
	}
}

func nativeSymbol(binary *image.Binary, found objfile.Symbol) *symbol {
	f := function{identity: identity{kind: model.Native, unit: found.Unit, module: binary.Name}}
	f.name, f.signature = demangled(found.Name)
	f.plumbing = runtimes.IsPlumbing(binary.Name, found.Name)
	return &symbol{Symbol: model.Symbol{Name: found.Name, Addr: found.Addr, Size: found.Size}, function: f, binary: binary}
}

// demangled returns a name without its parameters, and with them if it has any.
func demangled(symbol string) (name, signature string) {
	mangled, suffix, _ := strings.Cut(symbol, "@")
	if !strings.HasPrefix(mangled, "_Z") && !strings.HasPrefix(mangled, "_R") {
		if suffix != "plt" && mangled != "" {
			return mangled, "" // without its version
		}
		return symbol, ""
	}
	defer func() {
		if recover() != nil {
			name, signature = symbol, ""
		}
	}()
	limit := demangle.MaxLength(14) // a short symbol can expand exponentially
	name, signature = demangle.Filter(mangled, demangle.NoParams, limit), demangle.Filter(mangled, demangle.NoClones, limit)
	if suffix == "plt" {
		return name + "@plt", signature + "@plt"
	}
	return name, signature
}
