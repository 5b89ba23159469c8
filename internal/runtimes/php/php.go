// Package php describes PHP's opcache.
package php

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:      "PHP",
	Binaries:  []string{"php", "libphp"},
	Switch:    "run it with -d opcache.jit_debug=0x20",
	SetUp:     &setUp,
	FrameType: "php",
	LineEnds:  "\r",
	Command:   runtimes.Command{Flags: "-n", Valued: "-d -c", Entries: "-f", Inline: "-r -S"},
	Parse:     parse,
}

// isConfigured reports whether the command or one of the usual files sets opcache.jit_debug.
func isConfigured(l *runtimes.Launch) bool {
	const directive = "opcache.jit_debug"
	patterns := []string{
		"/etc/php.ini", "/etc/php.d/*.ini", "/etc/php*/php.ini", "/etc/php/*/*/php.ini",
		"/etc/php/*/mods-available/opcache.ini", "/usr/local/etc/php/php.ini", "/usr/local/etc/php/conf.d/*.ini",
		l.Get("PHPRC"), l.Get("PHPRC") + "/php.ini",
	}
	for _, dir := range filepath.SplitList(l.Get("PHP_INI_SCAN_DIR")) {
		patterns = append(patterns, dir+"/*.ini")
	}
	for _, arg := range l.Args {
		if strings.HasSuffix(arg, ".ini") {
			patterns = append(patterns, arg)
		}
	}
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern) // a bad pattern matches nothing
		for _, name := range files {
			if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
				continue
			}
			text, _ := os.ReadFile(name) // PHP could not read it either
			for line := range strings.Lines(string(text)) {
				if strings.HasPrefix(strings.TrimSpace(line), directive) {
					return true
				}
			}
		}
	}
	return l.Mentions(directive)
}

var (
	functionTier = model.Tier{Name: "function", Level: model.Optimized}
	traceTier    = model.Tier{Name: "trace", Level: model.Optimized}
)

// parse reads "JIT$name", "JIT$$stub" and "TRACE-1$name$line".
func parse(symbol string) (runtimes.Name, bool) {
	tag, rest, _ := strings.Cut(symbol, "$")
	switch {
	case tag == "JIT" && strings.HasPrefix(rest, "$"):
		return runtimes.Name{Function: rest[1:], Tier: runtimes.Stub}, true
	case tag == "JIT":
		return runtimes.Name{Function: rest, Tier: functionTier, Managed: true}, true
	case strings.HasPrefix(tag, "TRACE-"):
		// The line is where the trace starts, not the function.
		function, _, _ := runtimes.CutNumber(rest, '$')
		return runtimes.Name{Function: function, Tier: traceTier, Managed: true}, true
	}
	return runtimes.Name{}, false
}

const folder = "jitscope-php"

// PHP takes settings only from files. An empty entry in the list of folders stands for the built-in one.
var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, scratch string) []runtimes.Setting {
		dir := filepath.Join(scratch, folder)
		if isConfigured(l) || strings.Contains(dir, ":") || os.Mkdir(dir, 0o755) != nil {
			return nil
		}
		// 48 asks for the map and the dump. It is added to what a php.ini in some other place has set.
		const ini = "opcache.jit_debug=\"${opcache.jit_debug}\"|48\n"
		if err := os.WriteFile(filepath.Join(dir, "jit.ini"), []byte(ini), 0o644); err != nil {
			return nil
		}
		if _, set := l.Lookup("PHP_INI_SCAN_DIR"); !set {
			dir += ":"
		}
		return []runtimes.Setting{{Name: "PHP_INI_SCAN_DIR", Value: dir, Separator: ":"}}
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		asked := l.Mentions("opcache.jit_debug") || l.Mentions(folder, "PHP_INI_SCAN_DIR")
		return runtimes.FilesIf(asked, runtimes.Dump|runtimes.Map)
	},
}
