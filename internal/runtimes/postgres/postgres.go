// Package postgres describes PostgreSQL, which compiles the expressions of costly queries with LLVM.
package postgres

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

const setting = "jit_profiling_support"

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:         "PostgreSQL",
	Binaries:     []string{"postgres"},
	Switch:       "set " + setting + " = on in postgresql.conf, reload, and connect anew",
	MostlyNative: true,
	SetUp:        &setUp,
	Parse:        parse,
}

// parse reads "evalexpr_0_7" and "deform_0_3". The numbers count a session's modules and a module's functions.
// They are helpers of the server, which stays the program.
func parse(symbol string) (runtimes.Name, bool) {
	rest, _, numbered := runtimes.CutNumber(symbol, '_')
	kind, _, inModule := runtimes.CutNumber(rest, '_')
	name := runtimes.Name{Function: symbol, Tier: model.Tier{Name: "llvm", Level: model.Stub}}
	return name, numbered && inModule && (kind == "evalexpr" || kind == "deform")
}

// No variable reaches the server. A client's PGOPTIONS would, but then only superusers could connect.
var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, scratch string) []runtimes.Setting {
		if !takesSetting(l) {
			return nil
		}
		return []runtimes.Setting{{Name: "JITDUMPDIR", Value: scratch}} // LLVM would write under the home folder.
	},
	Arguments: func(l *runtimes.Launch, _ string) []string {
		if !takesSetting(l) {
			return nil
		}
		return []string{"--" + setting + "=on"}
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		return runtimes.FilesIf(l.Mentions(setting), runtimes.Dump)
	},
}

// takesSetting reports whether the command starts a server that knows the setting, and does not mention it.
func takesSetting(l *runtimes.Launch) bool {
	if filepath.Base(l.Args[0]) != "postgres" || l.Mentions(setting) || l.Mentions("jit-profiling-support") {
		return false
	}
	// These count only as the first argument.
	modes := []string{"--single", "--boot", "--check", "--describe-config", "--help", "--version", "-V", "-?", "-C"}
	if len(l.Args) > 1 && (slices.Contains(modes, l.Args[1]) || strings.HasPrefix(l.Args[1], "--fork")) {
		return false
	}
	return runtimes.FileContains(runtimes.RealPath(l.Args[0]), setting)
}
