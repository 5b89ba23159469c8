// Package madeup is a runtime for tests. It has its own grammar and its own source of names.
package madeup

import (
	"fmt"
	"strings"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description. A process's facts are in the file madeup-PID.facts, with
// a line for each function: when it was loaded, its address, its size and its name.
var Runtime = &runtimes.Runtime{
	Name:     "Made-up",
	Binaries: []string{"madeup"},
	Parse: func(symbol string) (runtimes.Name, bool) {
		function, ok := strings.CutPrefix(symbol, "JS:madeup/")
		return runtimes.Name{Function: function, Tier: runtimes.Baseline, Managed: true}, ok
	},
	OpenCode: openCode,
}

func openCode(files locate.Locator, pid int32) (locate.Request, *jitcode.Catalog, error) {
	request := locate.Request{Kind: locate.Facts, Path: fmt.Sprintf("madeup-%d.facts", pid), PID: pid}
	f, err := files.Find(request, nil)
	if err != nil {
		return request, nil, err
	}
	c := &jitcode.Catalog{Path: f.Path, Rank: jitcode.RankFact, NamesOnly: true}
	var names jitcode.Names
	for text := f.Reader(); ; {
		code := jitcode.Code{Catalog: c, Number: int32(len(names))}
		var name string
		if _, err := fmt.Fscanln(text, &code.Time, &code.Addr, &code.Size, &name); err != nil {
			c.Source = names
			return request, c, nil
		}
		c.Events = append(c.Events, jitcode.Event{Time: code.Time, Addr: code.Addr, Code: int32(len(names))})
		c.Codes = append(c.Codes, code)
		names = append(names, name)
	}
}
