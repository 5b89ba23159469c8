package debuginfo

import (
	"debug/dwarf"
	"math"
	"sort"
	"sync"
	"sync/atomic"
)

// An outline says where a unit's functions and scopes are, and no more.
type outline struct {
	code   index // into bodies
	bodies []body
	scopes []scope // in order of their entries
}

// A scope is a namespace, type or function. Its offsets count from the unit's first entry.
type scope struct {
	start, end uint32
	parent     int32
}

// A body is a function that has code.
type body struct {
	start, end uint32 // as in a scope
	once       sync.Once
	code       index // into calls
	calls      []call
	function   *Function
}

// A call is an inlined function.
type call struct {
	parent       int32
	function     value
	file         value
	line, column int32
	offset       uint32                   // of its entry, as in a scope
	callee       atomic.Pointer[Function] // once it has been asked for
}

// A walker goes through a range of entries, with only a window of them in memory.
type walker struct {
	cursor
	unit        *unit
	table       abbrevs
	origin, end uint64 // of the window and of the range, in .debug_info
	refill      int    // the position from which an entry might not fit the window
	start       int    // of the current entry
	room        *[walkWindow]byte
}

const (
	walkWindow = 64 << 10
	walkMargin = 4 << 10
)

var windows = sync.Pool{New: func() any { return new([walkWindow]byte) }}

func (w *walker) close() { windows.Put(w.room) }

func (u *unit) walk(start, end uint64) *walker {
	w := &walker{unit: u, table: u.abbrevs(), end: end, room: windows.Get().(*[walkWindow]byte)}
	w.load(start, walkWindow)
	return w
}

func (w *walker) load(offset, size uint64) {
	w.cursor, w.origin = w.unit.info.entries.peek(w.room[:], offset, min(size, w.end-offset)), offset
	w.refill = len(w.data)
	if uint64(len(w.data)) == size {
		w.refill -= walkMargin
	}
}

// next moves past an entry. It returns no abbrev for the end of a list of children.
func (w *walker) next() (a *abbrev, ok bool) {
	if w.pos >= w.refill {
		if w.refill == len(w.data) {
			return nil, false
		}
		w.load(w.origin+uint64(w.pos), walkWindow)
		if !w.more() {
			return nil, false
		}
	}
	w.start = w.pos
	code := w.uleb()
	if code == 0 {
		return nil, true
	}
	a = w.table.find(code)
	if a != nil {
		w.skipEntry(w.unit.format, a)
		if !w.short {
			return a, true
		}
		if size := uint64(len(w.data)); !w.unknown && w.refill < len(w.data) && size < maxItem { // a huge constant
			w.load(w.origin+uint64(w.start), size*4)
			return w.next()
		}
	}
	w.unit.info.entries.damaged(w.origin+uint64(w.start), "an unreadable entry")
	return nil, false
}

// read decodes the entry that next has just passed.
func (w *walker) read(a *abbrev, e *entry) {
	w.pos = w.start
	w.uleb()
	w.readEntry(w.unit.format, a, w.origin, e)
}

// offset converts a position in the window to one from the unit's first entry.
func (w *walker) offset(pos int) uint32 { return uint32(w.origin + uint64(pos) - w.unit.first) }

func isScope(a *abbrev) bool {
	switch a.tag {
	case dwarf.TagNamespace, dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType:
		return true
	case dwarf.TagSubprogram:
		return !a.has(atDeclaration)
	}
	return false
}

func (u *unit) readOutline() *outline {
	// An open entry is one whose children are being walked.
	type open struct {
		body, scope int32 // scope is the innermost, and not always its own
		isScope     bool
	}
	o := &outline{}
	var code []extent
	var e entry
	stack, hasScopes := []open{{body: none, scope: none}}, u.hasScopes()
	w := u.walk(u.first, min(u.end, u.first+math.MaxUint32))
	defer w.close()
	for a, ok := w.next(); ok; a, ok = w.next() {
		top := stack[len(stack)-1]
		if a == nil {
			if top.body != none {
				o.bodies[top.body].end = w.offset(w.pos)
			}
			if top.isScope {
				o.scopes[top.scope].end = w.offset(w.pos)
			}
			stack = stack[:max(len(stack)-1, 1)]
			continue
		}
		this := open{body: none, scope: top.scope}
		if a.tag == dwarf.TagSubprogram && a.hasCode() {
			w.read(a, &e)
			this.body = int32(len(o.bodies))
			code = u.appendExtents(code, &e, extent{item: this.body, rank: this.body})
			o.bodies = append(o.bodies, body{start: w.offset(w.start), end: w.offset(w.pos)})
		}
		if a.children {
			if hasScopes && isScope(a) {
				this.scope, this.isScope = int32(len(o.scopes)), true
				o.scopes = append(o.scopes, scope{start: w.offset(w.start), parent: top.scope})
			}
			stack = append(stack, this)
		}
	}
	o.code = newIndex(code)
	return o
}

// scopeAround returns the innermost scope that has the entry among its descendants.
func (u *unit) scopeAround(offset uint64) reference {
	scopes, at := u.outline().scopes, uint32(offset-u.first)
	i := int32(sort.Search(len(scopes), func(i int) bool { return scopes[i].start >= at }) - 1)
	for ; i != none; i = scopes[i].parent {
		if at < scopes[i].end {
			return reference{u, u.first + uint64(scopes[i].start)}
		}
	}
	return reference{}
}

// readCalls finds what was inlined into a function.
func (u *unit) readCalls(b *body) {
	// Functions defined inside this one have bodies of their own.
	const nested = -2
	var code []extent
	var e entry
	var stack []int32 // for each open entry, the innermost call
	w := u.walk(u.first+uint64(b.start), u.first+uint64(b.end))
	defer w.close()
	for a, ok := w.next(); ok; a, ok = w.next() {
		if a == nil {
			stack = stack[:max(len(stack)-1, 0)]
			continue
		}
		within := int32(none)
		if len(stack) > 0 {
			within = stack[len(stack)-1]
			if a.tag == dwarf.TagSubprogram {
				within = nested
			}
		}
		if a.tag == dwarf.TagInlinedSubroutine && within != nested {
			w.read(a, &e)
			b.calls = append(b.calls, call{
				parent: within, function: e[atOrigin], offset: w.offset(w.start),
				file: e[atCallFile], line: int32(e[atCallLine].n), column: int32(e[atCallColumn].n),
			})
			// An entry comes after those that it was inlined into.
			within = int32(len(b.calls) - 1)
			code = u.appendExtents(code, &e, extent{item: within, rank: within})
		}
		if a.children {
			stack = append(stack, within)
		}
	}
	b.code = newIndex(code)
	b.function = u.info.function(reference{u, u.first + uint64(b.start)})
}
