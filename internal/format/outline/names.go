package outline

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A function's start is where V8 has it: at its parameters, or at an arrow function's first token.

// Class returns the name of the class whose member of a name starts at an offset, or "".
func (o *Outline) Class(start int, member string) string {
	if o == nil {
		return ""
	}
	d := o.define(start)
	if member != d.key && member != "get "+d.key && member != "set "+d.key {
		return ""
	}
	return readable(d.class)
}

// Describe returns a name for the anonymous function at an offset, or "".
func (o *Outline) Describe(start int) string {
	if o == nil || !o.IsStart(start) {
		return ""
	}
	d := o.define(start)
	if name := d.String(); name != "" {
		return readable(name)
	}
	noun := "closure in "
	if o.callAround(d.start) != none {
		noun = "callback in "
	}
	for g := o.outside(start); g != none; g = o.groups[g].parent {
		if outer := o.functionOf(g); outer != none {
			if name := o.define(outer).String(); name != "" {
				return readable(noun + name)
			}
		}
	}
	return ""
}

// readable refuses a name with other letters than ASCII's, for which the text has only stand-ins.
func readable(name string) string {
	if !utf8.ValidString(name) {
		return ""
	}
	return name
}

// IsStart reports whether a function starts at an offset.
func (o *Outline) IsStart(start int) bool {
	if o == nil {
		return false
	}
	// Its body is the first group from there on, or else follows the parameters.
	next := o.firstFrom(start)
	if next != none && o.kind(next) == '(' {
		next = o.firstFrom(int(o.groups[next].close))
	}
	// A type can stand before it, and have groups of its own.
	for tries := 0; next != none && tries < 4; tries++ {
		if o.functionOf(next) == start {
			return true
		}
		next = o.firstFrom(int(o.groups[next].close))
	}
	return false
}

func (o *Outline) firstFrom(offset int) int32 {
	i, _ := slices.BinarySearchFunc(o.groups, offset, func(g group, at int) int { return int(g.open) - at })
	if i == len(o.groups) {
		return none
	}
	return int32(i)
}

// functionOf returns the start of the function whose body a group is, or none.
func (o *Outline) functionOf(g int32) int {
	if !isOneOf(o.kind(g), "{=") {
		return none
	}
	isArrow, end := o.kind(g) == '=', o.beforeType(o.trim(int(o.groups[g].open)))
	_, start := o.wordBefore(end)
	if o.at(end-1) == ')' {
		start = o.opening(end - 1)
	}
	switch {
	case isArrow:
		return o.before(start, "async")
	case o.at(start) != '(' || start == end || o.followsKeyword(start, beforeCondition) && !o.isMember(start):
		return none
	case o.classKeyword(g) != none:
		return none
	}
	return start
}

// isMember reports whether the parameters at an offset are those of a class's method.
func (o *Outline) isMember(start int) bool { return o.classKeyword(o.outside(start)) != none }

// beforeType skips TypeScript's type of a result, which Node blanks out as it loads a file.
func (o *Outline) beforeType(end int) int {
	at := end
	for at > end-longestWord && (isWord(o.at(at-1)) || isOneOf(o.at(at-1), " .,<>[]|&")) {
		at--
	}
	if at < end && o.at(at-1) == ':' && o.at(at-2) == ')' && o.at(at) == ' ' {
		return at - 1
	}
	return end
}

// before returns the start of a keyword that stands before an offset, or else that offset.
func (o *Outline) before(offset int, keyword string) int {
	if word, start := o.wordBefore(offset); word == keyword {
		return start
	}
	return offset
}

// A definition is what the words before a function or class say of it.
type definition struct {
	// start is that of the whole expression.
	start int
	// key is the name of a member as the text has it. The other two are spelled as in the original.
	key, name, class string
}

func (d definition) String() string {
	switch {
	case d.class == "" || d.name == "":
		return d.name
	case d.key == "constructor":
		return d.class
	}
	return d.class + "." + d.name
}

func (o *Outline) define(start int) definition {
	if o.at(start) != '(' || o.isArrow(start) {
		return o.bind(start)
	}
	word, at := o.wordBefore(start)
	earlier, keyword := word, at
	if word != "function" {
		earlier, keyword = o.wordBefore(o.beforeStar(at))
	}
	switch isMethod := earlier != "function"; {
	case isMethod && word == "":
		return definition{start: start, name: o.stringBefore(start)}
	case isMethod:
		return definition{start: start, key: word, name: o.Spell(at, word), class: o.className(o.outside(start))}
	case word != "function" && word != "":
		return definition{start: keyword, name: o.Spell(at, word)}
	case o.isCalled(start):
		return definition{start: start} // What is assigned or passed is its result.
	}
	return o.bind(o.before(keyword, "async"))
}

// isCalled reports whether the function with the parameters at an offset is called where it stands.
func (o *Outline) isCalled(parameters int) bool {
	body := o.firstFrom(parameters)
	if body != none {
		body = o.firstFrom(int(o.groups[body].close))
	}
	if body == none {
		return false
	}
	rest := o.text[o.groups[body].close+1:]
	return bytes.HasPrefix(rest, []byte("(")) || bytes.HasPrefix(rest, []byte(".call("))
}

func (o *Outline) isArrow(parameters int) bool {
	g := o.firstFrom(parameters)
	for tries := 0; g != none && tries < 4; tries++ {
		g = o.firstFrom(int(o.groups[g].close))
		if o.kind(g) != '[' {
			break
		}
	}
	return o.kind(g) == '=' && o.functionOf(g) == parameters
}

func (o *Outline) beforeStar(offset int) int {
	if end := o.trim(offset); o.at(end-1) == '*' {
		return end - 1
	}
	return offset
}

var plainString = regexp.MustCompile(`(?:^|[\s{,(])(?:"([^"\\\n]+)"|'([^'\\\n]+)'|` + "`([^`$\\\\\\n]+)`)$")

// stringBefore returns the content of a short string without escapes that stands before an offset, or "".
func (o *Outline) stringBefore(offset int) string {
	const longest = 128
	end := o.trim(offset)
	if !isOneOf(o.at(end-1), "\"'`") {
		return ""
	}
	parts := plainString.FindSubmatch(o.text[max(end-longest, 0):end])
	if parts == nil {
		return ""
	}
	return string(slices.Concat(parts[1:]...))
}

// bind names the expression at an offset after what it is assigned or passed to.
func (o *Outline) bind(start int) definition {
	// esbuild wraps a function in this call to keep its name.
	if end := o.trim(start); o.at(end-1) == '(' {
		if helper := o.before(end-1, "__name"); helper < end-1 {
			start = helper
		}
	}
	d, end := definition{start: start}, o.trim(start)
	switch o.at(end - 1) {
	case '=':
		word, at := o.wordBefore(end - 1)
		d.name = o.pathBefore(end - 1)
		if o.at(at-1) != '.' && d.name != "" {
			d.key, d.class = word, o.className(o.outside(start))
		}
	case ':':
		word, at := o.wordBefore(end - 1)
		if o.kind(o.outside(start)) == '{' && word != "" && isOneOf(o.at(o.trim(at)-1), "{,") {
			d.name = o.Spell(at, word)
		}
	case ',':
		d.name = o.route(o.callAround(start))
	}
	return d
}

// pathBefore returns a target such as "exports.load", or "".
func (o *Outline) pathBefore(end int) string {
	const mostParts = 8
	var parts []string
	for len(parts) < mostParts {
		word, at := o.wordBefore(end)
		if word == "" {
			return ""
		}
		if word != "this" && word != "prototype" {
			parts = slices.Insert(parts, 0, o.Spell(at, word))
		}
		end = o.trim(at) - 1
		switch o.at(end) {
		case '.':
		case ':', '|', '&': // It is a type.
			return ""
		default:
			return strings.Join(parts, ".")
		}
	}
	return ""
}

// callAround returns the group of the arguments, one of which starts at an offset, or none.
func (o *Outline) callAround(start int) int32 {
	g := o.outside(start)
	if o.kind(g) != '(' || !isOneOf(o.at(o.trim(start)-1), "(,") {
		return none
	}
	open := int(o.groups[g].open)
	callee := o.at(o.trim(open) - 1)
	if !isWord(callee) && !isOneOf(callee, ")].") || o.followsKeyword(open, beforeValue) {
		return none
	}
	return g
}

var (
	methods   = []string{"get", "post", "put", "patch", "delete", "head", "options", "all"}
	routePath = regexp.MustCompile("^\\(\\s*[\"'`](/[\\w/:.*{}?-]{0,100})[\"'`]\\s*,")
)

// route names a handler, as in app.get("/users", handler), or returns "".
func (o *Outline) route(call int32) string {
	if call == none {
		return ""
	}
	g := o.groups[call]
	method, at := o.wordBefore(int(g.open))
	if o.at(at-1) != '.' || !slices.Contains(methods, method) {
		return ""
	}
	parts := routePath.FindSubmatch(o.text[g.open:min(g.close, g.open+longestWord)])
	if parts == nil {
		return ""
	}
	return strings.ToUpper(method) + " " + string(parts[1])
}

// classKeyword returns the offset of the word "class" if a group is the body of one, and else none.
func (o *Outline) classKeyword(g int32) int {
	const longestHead = 32
	if o.kind(g) != '{' {
		return none
	}
	end, extends, words := int(o.groups[g].open), false, 0
	for range longestHead {
		word, at := o.wordBefore(end)
		switch last := o.at(at - 1); {
		case word == "class" && last != '.':
			if words > 1 && !extends {
				return none
			}
			return at
		case word != "":
			extends = extends || word == "extends" || word == "implements"
			end, words = at, words+1
		case last == ')' || last == ']':
			end, words = o.opening(at-1), words+2
		case isOneOf(last, ".<>,"):
			end, extends = at-1, extends || last == '<'
		default:
			return none
		}
	}
	return none
}

// className returns "" unless a group is the body of a class that has a name.
func (o *Outline) className(g int32) string {
	keyword := o.classKeyword(g)
	if keyword == none {
		return ""
	}
	start := keyword + len("class")
	for o.at(start) != 0 && o.at(start) <= ' ' {
		start++
	}
	end := start
	for end < start+longestWord && isWord(o.at(end)) {
		end++
	}
	own, bound := string(o.text[start:end]), ""
	if before := o.trim(keyword); o.at(before-1) == '=' {
		bound = o.pathBefore(before - 1)
	}
	if own != "" && own != "extends" {
		// A bundler calls it _Parser inside, and Parser outside.
		own = o.Spell(start, own)
		if bound == "" || own != "_"+bound {
			return own
		}
	}
	if bound == "module.exports" {
		return ""
	}
	return bound
}
