package locate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A recording chooses the paths that are read as source, and may be hostile. So
// the less a file looks like a program, the more else must speak for it.
// docs/sharing.md states these rules.

// evidence is what speaks for a file being the recorded program's.
type evidence struct {
	vouched  bool // it lies in a folder that the user named
	near     bool // it lies in a folder that the user named or works in
	named    bool // it holds the name of a function that was sampled in it
	nameless bool // no function that was sampled in it has a name to look for
	origin   origin
}

var (
	programExtensions = strings.Fields(`
		.ada .adb .ads .asm .bas .bf .c .c++ .cc .cjs .cl .clj .cljc .cljs .coffee .cpp .cr .cs .cshtml .cts .cu
		.cuh .cxx .d .dart .def .el .elm .erl .ex .exs .f .f90 .f95 .fs .fsx .go .groovy .h .h++ .hack .hh .hpp
		.hrl .hs .hxx .inc .inl .ipp .java .jl .js .jsx .kt .kts .lisp .ll .lua .m .mjs .ml .mli .mm .mojo .mts
		.nim .pas .php .phtml .pl .pm .pxd .py .pyw .pyx .r .raku .rb .rkt .rs .s .scala .scm .sh .ss .st
		.svelte .swift .tcc .tcl .tq .ts .tsx .v .vb .vue .wat .xrl .yrl .zig`)
	dataExtensions = strings.Fields(`
		.asc .bak .cer .cfg .cnf .conf .config .crt .csv .db .eml .env .gpg .history .ini .jks .json .jsonl
		.kdbx .key .keystore .keytab .log .mbox .netrc .ovpn .p12 .p8 .pem .pfx .plist .ppk .properties .pub
		.sqlite .tfstate .tfvars .toml .tsv .xml .yaml .yml`)
	documentExtensions = []string{"", ".txt", ".text", ".md", ".dat"}

	systemDirs = []string{
		"/etc/", "/private/etc/", "/proc/", "/sys/", "/boot/", "/run/secrets/", "/var/log/",
		"/var/mail/", "/var/spool/",
	}
	privateDirs = strings.Fields(`
		.ssh .gnupg .aws .azure .kube .docker .git .mozilla .thunderbird .password-store .pki gcloud keyrings`)

	secretName = regexp.MustCompile(
		`(?i)secret|credential|passw|shadow$|(^|[^a-z])(token|api.?key)s?($|[^a-z])|^id_|^env\.`)
	backupName = regexp.MustCompile(`[~#]$|\.(old|orig|save|backup|swp|tmp|rej|\d+)$`)
	setting    = regexp.MustCompile(`^(export +)?[\w.-]+ *[=:] *("[^"]*"|'[^']*'|[^\s(){};]*)$|^\[.*\]$`)
	privateKey = regexp.MustCompile(`(?m)^-----BEGIN [A-Z ]*PRIVATE KEY`)
	word       = regexp.MustCompile(`[\pL_$][\pL\pN_$]*`)
)

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// HasProgramExtension reports whether a file's name ends as those of some programming language do.
func HasProgramExtension(path string) bool {
	return slices.Contains(programExtensions, extension(path))
}

// holdsData reports whether a path is refused whatever speaks for it.
func holdsData(path string) bool {
	path = strings.ToLower(filepath.ToSlash(path))
	parts := strings.Split(path, "/")
	name := parts[len(parts)-1]
	return strings.HasPrefix(name, ".") || !HasProgramExtension(name) && isDataName(name) ||
		slices.ContainsFunc(systemDirs, func(dir string) bool { return strings.HasPrefix(path, dir) }) ||
		slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(privateDirs, part) })
}

// isDataName looks at every extension, since copies of a file get further ones.
func isDataName(name string) bool {
	_, extensions, _ := strings.Cut(name, ".")
	words := strings.FieldsFunc(extensions, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	isData := func(word string) bool { return slices.Contains(dataExtensions, "."+word) }
	return slices.ContainsFunc(words, isData) || secretName.MatchString(name) || backupName.MatchString(name)
}

// isSettings reports whether a text is JSON, or nothing but keys with values.
func isSettings(content []byte) bool {
	settings := 0
	for line := range bytes.Lines(content) {
		line = bytes.TrimSpace(line)
		switch {
		case len(line) == 0 || line[0] == '#' || line[0] == ';':
		case setting.Match(line):
			settings++
		default:
			return json.Valid(content)
		}
	}
	return settings > 0
}

// admit returns why a text file may not be shown, or nil.
func admit(path string, content []byte, e evidence) error {
	const advice = "; if it is the program's, name its folder with --symbol-dir"
	program := HasProgramExtension(path) || bytes.HasPrefix(content, []byte("#!"))
	document := !program && slices.Contains(documentExtensions, extension(path))
	switch {
	case bytes.Contains(content, []byte("PRIVATE KEY")) && privateKey.Match(content):
		return errors.New("it holds a private key")
	case document && !e.named:
		return errors.New("it does not look like a program, and names none of the sampled functions")
	case !program && isSettings(content):
		return errors.New("it holds settings or data, not a program")
	case e.vouched:
		return nil
	case e.origin == otherMachine:
		return fmt.Errorf("%w%s", ErrOtherMachine, advice)
	case e.near:
		return nil
	case document || !program && strings.Contains(filepath.ToSlash(path), "/."):
		return errors.New("it is in no known language, and not beside the recording" + advice)
	case e.named || program && e.nameless && e.origin == thisMachine:
		return nil
	}
	return errors.New("it names none of the sampled functions, so it has changed or is another file" + advice)
}

// SourceWord returns the part of a function's name that its source would spell,
// such as "push" for "std::vector<int>::push", or "" for one like "(anonymous)".
func SourceWord(function string) string {
	if function == "" || strings.IndexByte("(<[", function[0]) >= 0 ||
		strings.HasSuffix(function, ">") && strings.Contains(function, ".<") {
		return ""
	}
	var outside []byte
	depth := 0
	for _, c := range []byte(function) {
		switch {
		case strings.IndexByte("(<[{", c) >= 0:
			depth++
		case strings.IndexByte(")>]}", c) >= 0:
			depth = max(depth-1, 0)
			outside = append(outside, ' ')
		case depth == 0:
			outside = append(outside, c)
		}
	}
	if words := word.FindAll(outside, -1); len(words) > 0 {
		return string(words[len(words)-1])
	}
	return ""
}

// mentions reports whether text holds a word, and not only as part of a longer one.
func mentions(text []byte, word string) bool {
	inWord := func(at int) bool {
		if at < 0 || at >= len(text) {
			return false
		}
		c := text[at]
		return c == '_' || c-'0' < 10 || c|0x20-'a' < 26
	}
	for from := 0; word != ""; from++ {
		at := bytes.Index(text[from:], []byte(word))
		if at < 0 {
			break
		}
		from += at
		if !inWord(from-1) && !inWord(from+len(word)) {
			return true
		}
	}
	return false
}

// MostFunctions is how many names of a Request are tried, so that a recording cannot offer a dictionary.
const MostFunctions = 8

func mentionsAny(content []byte, functions []string) bool {
	return slices.ContainsFunc(functions[:min(len(functions), MostFunctions)], func(f string) bool {
		return mentions(content, SourceWord(f))
	})
}
