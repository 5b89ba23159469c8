package outline_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/format/outline"
)

// In each text, @ stands before the start of a function.
var anonymous = map[string]string{
	"function render(a) { return a.map(@(x) => x) }":                                   "callback in render",
	"function render(a) { a.map(@x => x) }":                                            "callback in render",
	"async function* render() { f(1, @async (x) => x) }":                               "callback in render",
	"function render() { if (a) { while (b) { f(function @() {}) } } }":                "callback in render",
	"function render() { f(() => { g(@() => 1) }) }":                                   "callback in render",
	"function make() { return @() => 1 }":                                              "closure in make",
	"function make() { return (function@() {})() }":                                    "closure in make",
	"function make() { var n = function@() {}() }":                                     "closure in make",
	"const render = (a) => a.map(@(x) => x)":                                           "callback in render",
	"const render = async a =>\n  a\n  .map(@(x) => x)":                                "callback in render",
	"const done = (a) => a\nlist.map(@(x) => x)":                                       "",
	"const done = (a) => a; list.map(@(x) => x)":                                       "",
	"exports.load = function () { f(@() => 1) }":                                       "callback in exports.load",
	"A.prototype.run = function () { f(@() => 1) }":                                    "callback in A.run",
	"class A extends mix(B, C).D { static async run() { f(@() => 1) } }":               "callback in A.run",
	"class A { constructor() { f(@() => 1) } }":                                        "callback in A",
	"class A { catch() { f(@() => 1) } }":                                              "callback in A.catch",
	"function make() { return class extends f(B) { [k]() { g(@() => 1) } } }":          "callback in make",
	"x = { 'GET /a'() { f(@() => 1) } }":                                               "callback in GET /a",
	"x = { a: 1, load: function () { f(@() => 1) } }":                                  "callback in load",
	"function pick() { f(a ? b : @() => 1) }":                                          "closure in pick",
	"app.get('/users/:id', auth, @async (req, res) => {})":                             "GET /users/:id",
	`router.post("/a", function () { f(@() => 1) })`:                                   "callback in POST /a",
	"cache.get('key', @() => 1)":                                                       "",
	`var load=__name(@()=>1,"load")`:                                                   "load",
	`class A{tick=__name(@()=>1,"tick")}`:                                              "A.tick",
	"function run(a: A): Promise<B[]> { f(@(x: X): Y => x) }":                          "callback in run",
	"function run() { const f: Handler = () => g(@() => 1) }":                          "callback in run",
	"function run() { f(/[/}]'/, a / b, '}', `}${`${{}}`}`, /* } */ @() => 1) // }\n}": "callback in run",
	"function run() { if (a) /}/.test(b); a.of / c[0] / d++ / 2; f(@() => 1) }":        "callback in run",
	"#!/bin/it's\nfunction run() { f(@() => 1) }\n});":                                 "callback in run",
	"function run() { f@(1) }":                                                         "",
	"function run() { f(@() => 1] }":                                                   "",
	"function run() { f(@() => 1)":                                                     "",
	"function r\x80n() { f(@() => 1) }":                                                "",
}

func scan(marked string) (o *outline.Outline, start int) {
	return outline.New([]byte(strings.Replace(marked, "@", "", 1))), strings.Index(marked, "@")
}

func TestAnonymousFunctionsAreNamedAfterTheirPlace(t *testing.T) {
	for text, want := range anonymous {
		o, start := scan(text)
		if got := o.Describe(start); got != want {
			t.Errorf("%s: %q, want %q", text, got, want)
		}
	}
}

func TestMembersHaveTheirClass(t *testing.T) {
	for _, c := range [][3]string{
		{"class Parser { a() {} run@() {} }", "run", "Parser"},
		{"export class Parser<T> extends B<T, U> { static async *run@(): T {} }", "run", "Parser"},
		{"class Parser { get size@() {} }", "get size", "Parser"},
		{"class Parser { #step@() {} }", "#step", "Parser"},
		{"class Parser { a = 1; tick = @() => 1 }", "tick", "Parser"},
		{"var Parser = class _Parser { run@() {} }", "run", "Parser"},
		{"exports.Parser = class extends B { run@() {} }", "run", "exports.Parser"},
		{"module.exports = class { run@() {} }", "run", ""},
		{"class Parser { constructor@() {} }", "Parser", ""},
		{"class Parser { run@() {} }", "other", ""},
		{"class Parser { a() { return { run@() {} } } }", "run", ""},
		{"class Parser { a() { const run = @() => 1 } }", "run", ""},
		{"x.class\nif (a) { run = @() => 1 }", "run", ""},
	} {
		o, start := scan(c[0])
		if got := o.Class(start, c[1]); got != c[2] {
			t.Errorf("%q: %q", c, got)
		}
	}
}

func TestAnyTextAndOffsetIsSafe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Fields("( ) () { } {} [] => = : , . ; ' \"a\" ` ${ / /* */ // \\ * class function async a get")
	for range 20_000 {
		var text []byte
		for range random.IntN(12) {
			text = append(text, pieces[random.IntN(len(pieces))]...)
			text = append(text, []string{"", " ", "\n"}[random.IntN(3)]...)
		}
		o := outline.New(text)
		for at := range len(text) + 1 {
			if name := o.Describe(at) + o.Class(at, "a"); strings.Contains(name, "\n") {
				t.Fatalf("%q has the name %q at %d", text, name, at)
			}
		}
	}
	if outline.New([]byte(strings.Repeat("(", 600)+strings.Repeat(")", 600))) != nil {
		t.Error("there is no limit to the depth")
	}
}
