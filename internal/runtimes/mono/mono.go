// Package mono describes Mono.
package mono

import (
	"strings"

	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:      "Mono",
	Binaries:  []string{"mono", "libmonosgen"},
	Switch:    "run it with MONO_ENV_OPTIONS=--jitmap MONO_DEBUG=disable_omit_fp",
	SetUp:     &setUp,
	FrameType: "dotnet",
	Command:   runtimes.Command{Flags: "--debug --jitmap --llvm --server"},
	// The form is "Class:Method (int)", after "(wrapper kind) " for generated code.
	Parse: func(symbol string) (runtimes.Name, bool) {
		at := strings.LastIndex(symbol, " (")
		if at < 0 || !strings.HasSuffix(symbol, ")") || !strings.Contains(symbol[:at], ":") {
			return runtimes.Name{}, false
		}
		name := runtimes.Name{Function: symbol[:at], Signature: symbol, Managed: true}
		if strings.HasPrefix(symbol, "(wrapper ") {
			name.Tier, name.Managed = runtimes.Stub, false
		}
		return name, true
	},
}

var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, _ string) []runtimes.Setting {
		return []runtimes.Setting{
			{Name: "MONO_ENV_OPTIONS", Value: l.Absent("MONO_ENV_OPTIONS", "--", "jitmap"), Separator: " "},
			{Name: "MONO_DEBUG", Value: l.Absent("MONO_DEBUG", "", "disable_omit_fp"), Separator: ","},
		}
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		return runtimes.FilesIf(l.Mentions("--jitmap", "MONO_ENV_OPTIONS"), runtimes.Map)
	},
}
