// Package jitlog describes every runtime that announces its code through this project's library.
package jitlog

import (
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/jitdump"
)

// askedFlag is the lowest bit of the header's time, which docs/writing-a-jit.md reserves. The library
// sets it if $JITLOG asked for the dump. No other field is free: perf refuses unknown flags,
// and writers that share a file compare the rest of the header.
const askedFlag = 1

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:   "jitlog",
	Switch: "run it with JITLOG=dump",
	Dumps:  runtimes.Dumps{Mark: 0x4A4C4F47, SeveralWriters: true},
	SetUp: &runtimes.SetUp{
		Settings: func(*runtimes.Launch, string) []runtimes.Setting {
			return []runtimes.Setting{{Name: "JITLOG", Value: "dump"}}
		},
		Writes: func(l *runtimes.Launch) runtimes.Files {
			return runtimes.FilesIf(l.Get("JITLOG") != "", runtimes.Dump)
		},
		Obeyed: func(h jitdump.Header) bool { return h.Timestamp&askedFlag != 0 },
	},
}
