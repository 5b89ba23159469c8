package runtimes

import "strings"

var mono = Runtime{
	Name:     "Mono",
	Binaries: []string{"mono", "libmonosgen"},
	Switch:   "run it with MONO_ENV_OPTIONS=--jitmap MONO_DEBUG=disable_omit_fp",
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
