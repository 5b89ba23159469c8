// Package ruby describes Ruby's YJIT.
package ruby

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

const prefix = "[JIT] "

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:      "Ruby",
	Binaries:  []string{"ruby", "libruby"},
	Switch:    "run Ruby 3.3 or later with --yjit-perf",
	SetUp:     &setUp,
	FrameType: "ruby",
	Command:   runtimes.Command{Flags: "--yjit --jit --yjit-perf -w -v", Valued: "-I -r -C", Inline: "-e"},
	Parse:     parse,
}

var yjit = model.Tier{Name: "yjit", Level: model.Optimized}

// parse reads "[JIT] block in each@app.rb:12". The line is where a piece of the function starts.
func parse(symbol string) (runtimes.Name, bool) {
	rest, ok := strings.CutPrefix(symbol, prefix)
	function, place, isMethod := strings.Cut(rest, "@")
	if !isMethod {
		return runtimes.Name{Function: rest, Tier: runtimes.Stub}, ok
	}
	// The names of unary operators end with the separator.
	if file, isUnary := strings.CutPrefix(place, "@"); isUnary {
		function, place = function+"@", file
	}
	file, _, _ := runtimes.CutNumber(place, ':')
	return runtimes.Name{Function: function, File: file, Tier: yjit, Managed: true}, ok
}

// The switch turns YJIT on too, so it is given only to a program that has asked for YJIT.
// A Ruby before 3.3 would refuse to start with it.
var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, _ string) []runtimes.Setting {
		if !asksForYJIT(l) || l.Mentions("--yjit-perf", "RUBYOPT") || !knowsSwitch(l) {
			return nil
		}
		return []runtimes.Setting{{Name: "RUBYOPT", Value: "--yjit-perf", Separator: " "}}
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		return runtimes.FilesIf(l.Mentions("--yjit-perf", "RUBYOPT"), runtimes.Map)
	},
	MapStart: prefix,
}

func asksForYJIT(l *runtimes.Launch) bool {
	words := strings.Fields(strings.Join(l.Args, " ") + " " + l.Get("RUBYOPT"))
	isSwitch := func(word string) bool { return word == "--yjit" || word == "--enable=yjit" || word == "--enable-yjit" }
	return slices.ContainsFunc(words, isSwitch) || runtimes.IsOn(l.Get("RUBY_YJIT_ENABLE"))
}

// knowsSwitch looks into the interpreter that the launch would run, and into its library.
func knowsSwitch(l *runtimes.Launch) bool {
	program := l.Program("ruby")
	if program == "" {
		return false
	}
	files := []string{program}
	for _, pattern := range []string{"../../lib*/libruby*.so*", "../../lib/*-linux-*/libruby*.so*"} {
		found, _ := filepath.Glob(filepath.Join(program, pattern)) // A bad pattern matches nothing.
		files = append(files, found...)
	}
	return slices.ContainsFunc(files, func(path string) bool { return runtimes.FileContains(path, "--yjit-perf") })
}
