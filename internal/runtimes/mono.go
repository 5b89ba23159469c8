package runtimes

import "strings"

var mono = Runtime{
	Name:     "Mono",
	Binaries: []string{"mono", "libmonosgen"},
	Switch:   "run it with MONO_ENV_OPTIONS=--jitmap MONO_DEBUG=disable_omit_fp",
	setUp:    &monoSetUp,
	// The form is "Class:Method (int)", after "(wrapper kind) " for generated code.
	parse: func(symbol string) (Name, bool) {
		at := strings.LastIndex(symbol, " (")
		if at < 0 || !strings.HasSuffix(symbol, ")") || !strings.Contains(symbol[:at], ":") {
			return Name{}, false
		}
		name := Name{Function: symbol[:at], Signature: symbol, Managed: true}
		if strings.HasPrefix(symbol, "(wrapper ") {
			name.Tier, name.Managed = stubTier, false
		}
		return name, true
	},
}

var monoSetUp = setUp{
	settings: func(l *Launch, _ string) []setting {
		return []setting{
			{"MONO_ENV_OPTIONS", l.absent("MONO_ENV_OPTIONS", "--jitmap"), " "},
			{"MONO_DEBUG", l.absent("MONO_DEBUG", "disable_omit_fp"), ","},
		}
	},
	writes: func(l *Launch) Files { return filesIf(l.mentions("--jitmap", "MONO_ENV_OPTIONS"), Map) },
}
