package runtimes

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

var php = Runtime{
	Name:     "PHP",
	Binaries: []string{"php", "libphp"},
	Switch:   "run it with -d opcache.jit_debug=0x20",
	setUp:    &phpSetUp,
	parse:    parsePHP,
}

// phpIsConfigured reports whether the command or one of the usual files sets opcache.jit_debug.
func phpIsConfigured(l *Launch) bool {
	const directive = "opcache.jit_debug"
	patterns := []string{"/etc/php.ini", "/etc/php.d/*.ini", "/etc/php*/php.ini", "/etc/php/*/*/php.ini", "/etc/php/*/mods-available/opcache.ini",
		"/usr/local/etc/php/php.ini", "/usr/local/etc/php/conf.d/*.ini", l.get("PHPRC"), l.get("PHPRC") + "/php.ini"}
	for _, dir := range filepath.SplitList(l.get("PHP_INI_SCAN_DIR")) {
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
	return l.mentions(directive)
}

// parsePHP reads "JIT$name", "JIT$$stub" and "TRACE-1$name$line".
func parsePHP(symbol string) (Name, bool) {
	tag, rest, _ := strings.Cut(symbol, "$")
	switch {
	case tag == "JIT" && strings.HasPrefix(rest, "$"):
		return Name{Function: rest[1:], Tier: stubTier}, true
	case tag == "JIT":
		return Name{Function: rest, Tier: model.Tier{Name: "function", Level: model.Optimized}, Managed: true}, true
	case strings.HasPrefix(tag, "TRACE-"):
		// The line is where the trace starts, not the function.
		function, _, _ := cutNumber(rest, '$')
		return Name{Function: function, Tier: model.Tier{Name: "trace", Level: model.Optimized}, Managed: true}, true
	}
	return Name{}, false
}

const phpSettings = "jitscope-php"

// PHP takes settings only from files. An empty entry in the list of folders stands for the built-in one.
var phpSetUp = setUp{
	settings: func(l *Launch, scratch string) []setting {
		dir := filepath.Join(scratch, phpSettings)
		if phpIsConfigured(l) || strings.Contains(dir, ":") || os.Mkdir(dir, 0o755) != nil {
			return nil
		}
		// 48 asks for the map and the dump. It is added to what a php.ini in some other place has set.
		if os.WriteFile(filepath.Join(dir, "jit.ini"), []byte("opcache.jit_debug=\"${opcache.jit_debug}\"|48\n"), 0o644) != nil {
			return nil
		}
		if _, set := l.lookup("PHP_INI_SCAN_DIR"); !set {
			dir += ":"
		}
		return []setting{{"PHP_INI_SCAN_DIR", dir, ":"}}
	},
	writes: func(l *Launch) Files {
		return filesIf(l.mentions("opcache.jit_debug") || l.mentions(phpSettings, "PHP_INI_SCAN_DIR"), Dump|Map)
	},
}
