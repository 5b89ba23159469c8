package symbolize

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jitscope/jitscope/internal/code/image"
)

// A regular expression that is made at run time is the program's data. Such a
// pattern is replaced by its length, and its machine code, which spells it too, is withheld.

var standIn = regexp.MustCompile(`^<\d+ characters?>$`)

func standInFor(pattern string) string {
	if pattern == "" || standIn.MatchString(pattern) {
		return pattern
	}
	if n := utf8.RuneCountInString(pattern); n > 1 {
		return fmt.Sprintf("<%d characters>", n)
	}
	return "<1 character>"
}

// withoutPattern returns a symbol, or a part of one, with the stand-in for its pattern.
func withoutPattern(symbol, pattern string) string {
	at := strings.LastIndex(symbol, pattern)
	if pattern == "" || at < 0 {
		return symbol
	}
	return symbol[:at] + standInFor(pattern) + symbol[at+len(pattern):]
}

func (s *Symbolizer) screens(feed *image.Feed) bool {
	return !s.options.KeepPrivate && (feed.Summary == nil || !feed.Summary.Screened)
}

// screenPatterns hides the patterns that do not stand in the sampled source.
func (s *Symbolizer) screenPatterns(sources *sourceReader) {
	var texts []string
	read := false
	for _, sym := range s.codes.byCode {
		if sym.pattern == "" || standIn.MatchString(sym.pattern) || !s.screens(sym.feed) {
			continue
		}
		if !read {
			texts, read = sources.texts(), true
		}
		if !standsIn(texts, sym.pattern) {
			sym.Name = withoutPattern(sym.Name, sym.pattern)
			sym.function.name = withoutPattern(sym.function.name, sym.pattern)
			sym.pattern = standInFor(sym.pattern)
		}
	}
}

// standsIn looks for a pattern as a literal spells it, and as a string does.
func standsIn(texts []string, pattern string) bool {
	inString := strings.ReplaceAll(strings.ReplaceAll(pattern, `\/`, `/`), `\`, `\\`)
	return slices.ContainsFunc(texts, func(text string) bool {
		return strings.Contains(text, pattern) || strings.Contains(text, inString)
	})
}
