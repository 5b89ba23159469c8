package runtimes

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/locate"
)

// Command is as much of a runtime's command line as tells which code it runs.
// Each list has options with spaces between them.
type Command struct {
	// Flags take no value, and Valued take the next word. Of any other option, neither is known.
	Flags, Valued string
	// Entries are followed by the code to run, such as a module.
	Entries string
	// Inline options hold the program's text, so no script follows.
	Inline string
	// Verbs are words that may stand before the script, such as "run".
	Verbs string
	// Joined are the starts of short options that go on with a name, such as -Dname=value.
	Joined string
}

// Hidden stands for a value that may be private.
const Hidden = "…"

var (
	longOption = regexp.MustCompile(`^--[A-Za-z][A-Za-z0-9_.-]{0,63}$`)
	joinedName = regexp.MustCompile(`^[+-]?[A-Za-z][A-Za-z0-9_.]{0,63}$`)
	variable   = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,63}=`)
	// A path has none of the marks of a URL, an assignment or a script for a shell.
	plainPath = regexp.MustCompile(`^[^:=?&;|$'"\x00-\x1f]+$`)
)

func listed(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// PublicCommand returns a command line with only the words that are known to be harmless: the program,
// the names of options, and what says which code ran. ran reports whether a process had a name.
func (l List) PublicCommand(words []string, ran func(name string) bool) []string {
	s := screen{runtimes: l, ran: ran}
	public := make([]string, len(words))
	for i, word := range words {
		switch {
		case i == 0:
			public[i] = s.program(word)
		case i == 1 && word == "record":
			public[i] = word
			s.state = inRecorder
		default:
			public[i] = s.next(word)
		}
	}
	return public
}

// A state says what the next word of a command line that is no option would be.
type state uint8

const (
	atScript    state = iota // the code to run
	atValue                  // an option's value, and then the script
	atEntry                  // the value of an option that names the code to run
	atEither                 // an unknown option's value, or the script
	inArguments              // the program's own argument
	inRecorder               // the recorder's own value, or the program
	atProgram                // the program
)

// A screen follows a command line word by word.
type screen struct {
	runtimes List
	ran      func(string) bool
	state    state
	runtime  *Runtime // nil if the program is none, and so may run another
}

func (s *screen) program(word string) string {
	s.runtime = s.runtimes.OfBinary(path.Base(word))
	s.state = atScript
	if s.runtime == nil {
		s.state = atEither
	}
	if !plainPath.MatchString(word) {
		return Hidden
	}
	return word
}

// isProgram reports whether a wrapper, such as env or sudo, ran this word.
func (s *screen) isProgram(word string) bool {
	const longestName = 15 // The kernel cuts the name of a process here.
	if s.runtime != nil || !plainPath.MatchString(word) {
		return false
	}
	base := path.Base(word)
	if len(base) > longestName && !strings.Contains(word, "/") {
		return false // The part that is not known to have run could be anything.
	}
	return s.ran(base[:min(len(base), longestName)])
}

func (s *screen) next(word string) string {
	switch {
	case word == "--" && s.state == inRecorder:
		s.state = atProgram
		return word
	case s.state == atProgram:
		return s.program(word)
	case s.state == atValue:
		s.state = atScript
		return Hidden
	case strings.HasPrefix(word, "-"):
		return s.option(word)
	case s.isProgram(word):
		return s.program(word)
	case s.runtime == nil && variable.MatchString(word) && strings.Trim(word[strings.Index(word, "="):], "=") != "":
		return variable.FindString(word) + Hidden
	}
	return s.operand(word)
}

func (s *screen) operand(word string) string {
	if s.state == atScript && listed(s.runtime.Command.Verbs, word) {
		return word
	}
	sure := s.state == atScript || s.state == atEntry
	isScript := s.state == atEither && locate.HasProgramExtension(word)
	if sure || isScript || s.state == atEither && s.runtime == nil {
		s.state = inArguments
	}
	if (sure || isScript) && plainPath.MatchString(word) {
		return word
	}
	return Hidden
}

func (s *screen) option(word string) string {
	var c Command
	if s.runtime != nil && s.state != inArguments {
		c = s.runtime.Command
	}
	name, _, hasValue := strings.Cut(word, "=")
	public, whole := c.publicName(name)
	if hasValue && whole {
		public += "=" + Hidden
	}
	switch {
	case s.runtime == nil || s.state == inArguments:
	case listed(c.Inline, name) || word == "-":
		s.state = inArguments
	case !whole && listed(c.Inline+" "+c.Entries, name[:2]):
		s.state = inArguments // The value is joined to the option.
	case hasValue || listed(c.Flags, name) || c.joined(name) != "" || word == "--":
	case listed(c.Entries, name):
		s.state = atEntry
	case listed(c.Valued, name) && s.state == atScript:
		s.state = atValue
	default:
		s.state = atEither
	}
	return public
}

// joined returns the one of Joined that starts a longer option, or "".
func (c *Command) joined(option string) string {
	for start := range strings.FieldsSeq(c.Joined) {
		if len(option) > len(start) && strings.HasPrefix(option, start) {
			return start
		}
	}
	return ""
}

// publicName returns the part of an option that is surely its name, and whether that is all of it.
func (c *Command) publicName(option string) (public string, whole bool) {
	known := listed(strings.Join([]string{c.Flags, c.Valued, c.Entries, c.Inline}, " "), option)
	if known || len(option) <= len("-x") || longOption.MatchString(option) {
		return option, true
	}
	if start := c.joined(option); start != "" {
		if joinedName.MatchString(option[len(start):]) {
			return option, true
		}
		return start + Hidden, false
	}
	return strings.ToValidUTF8(option[:len("-x")], "") + Hidden, false
}
