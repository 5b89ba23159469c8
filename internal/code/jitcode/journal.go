package jitcode

import (
	"slices"
	"sort"
	"time"

	"github.com/jitscope/jitscope/internal/code/addrmap"
	"github.com/jitscope/jitscope/internal/format/facts"
)

const (
	// Samples of two CPUs can come this far out of order.
	disorder = uint64(10 * time.Millisecond)
	// Code that was there this recently may still be what a sample hit, though other code is there now.
	recently = uint64(150 * time.Millisecond)
	// A larger buffer has held a script's text, and is not needed again.
	mostKept = 256 << 10
	hintBits = 13
)

// Journal is a Book that a reader is writing. It works in rounds, each of which is for samples
// that were all taken before its reads. It gives facts the times with which a replay sees just what the reader saw.
type Journal struct {
	*Book
	// Start is when the program began. A replay takes anything earlier for another program's.
	Start uint64

	pending   []byte
	functions map[facts.Function]int32
	numbers   map[facts.Call]int32
	lastCalls []numberedFrame // from the root on
	placed    addrmap.Map[int32]
	// hints has the code that was last found near an address. It spares most searches of placed.
	hints  [1 << hintBits]int32
	states []codeState
	// first and last are the times of the round's samples.
	round       int
	first, last uint64
}

type codeState struct {
	// size is 0 for code that an earlier program had.
	addr, size uint64
	round      int    // in which it was last seen in memory
	seen       uint64 // the time of that round
	freed      bool
}

// NewJournal returns an empty Journal. Its numbers go on from those of an earlier one, which may be nil.
func NewJournal(earlier *Journal) *Journal {
	if earlier != nil {
		earlier.placed = addrmap.Map[int32]{}
		clear(earlier.states)
		return earlier
	}
	return &Journal{Book: newBook(""), pending: facts.Header(), functions: map[facts.Function]int32{}}
}

// ResumeJournal returns a Journal whose numbers go on from those in a file. None of that code is in place.
func ResumeJournal(file []byte) (*Journal, error) {
	j := NewJournal(nil)
	if err := facts.Read(file, j.add); err != nil {
		return nil, err
	}
	j.pending, j.states, j.numbers = nil, make([]codeState, len(j.Codes)), map[facts.Call]int32{}
	for i, call := range j.calls {
		j.numbers[call] = int32(i + 1)
	}
	return j, nil
}

// Discard frees a journal's memory, even while sites still point into it. None of its code may be used again.
func (j *Journal) Discard() { *j.Book = Book{} }

// Begin starts a round, whose samples lie between two times.
func (j *Journal) Begin(first, last uint64) {
	j.round++
	j.first, j.last = first, last
}

// Round returns the number of the current round.
func (j *Journal) Round() int { return j.round }

// Time returns that of the round's last sample.
func (j *Journal) Time() uint64 { return j.last }

// Take returns what is new in the file. It is valid until the next fact is noted.
func (j *Journal) Take() (encoded []byte) {
	encoded, j.pending = j.pending, j.pending[:0]
	if cap(encoded) > mostKept {
		j.pending = nil
	}
	return encoded
}

func (j *Journal) write(r facts.Record) {
	j.pending = facts.Append(j.pending, r)
	j.add(r)
	j.Events = j.Events[:0] // Only a replay follows them.
}

// Function returns a function's number.
func (j *Journal) Function(f facts.Function) int32 {
	id, known := j.functions[f]
	if !known {
		id = int32(len(j.Functions))
		j.functions[f] = id
		j.write(f)
	}
	return id
}

// Load notes code that is in memory now, and sets its time. It returns the code's number.
func (j *Journal) Load(c facts.Code) int32 {
	c.Time = max(j.first-min(disorder, j.first), j.Start)
	j.placed.Remove(c.Addr, c.Addr+c.Size, func(old int32) bool {
		if j.states[old].seen+recently > j.first {
			c.Time = j.last + 1 // Nothing tells which of the two this round's samples hit.
		}
		j.Free(old)
		return true
	})
	id := int32(len(j.Codes))
	j.write(c)
	j.states = append(j.states, codeState{addr: c.Addr, size: c.Size, round: j.round, seen: j.last})
	j.placed.Set(c.Addr, c.Addr+c.Size, id)
	return id
}

// Placed returns the number of the code that was last seen at an address, and whether that was in this round.
// It is negative if there is none.
func (j *Journal) Placed(addr uint64) (id int32, confirmed bool) {
	hint := &j.hints[addr>>6*0x9E3779B97F4A7C15>>(64-hintBits)]
	if !j.holds(*hint, addr) {
		r, found := j.placed.Find(addr)
		if !found || j.states[r.Value].freed {
			return -1, false
		}
		*hint = r.Value
	}
	return *hint, j.states[*hint].round == j.round
}

func (j *Journal) holds(id int32, addr uint64) bool {
	return int(id) < len(j.states) && addr-j.states[id].addr < j.states[id].size && !j.states[id].freed
}

// At returns the code that this round's samples hit at an address, or nil.
func (j *Journal) At(addr uint64) *Code {
	if id, confirmed := j.Placed(addr); confirmed && j.Codes[id].Time <= j.last {
		return &j.Codes[id]
	}
	return nil
}

// Confirm notes that some code is still there.
func (j *Journal) Confirm(id int32) { j.states[id].round, j.states[id].seen = j.round, j.last }

// Free notes that some code is gone.
func (j *Journal) Free(id int32) {
	if !j.states[id].freed {
		j.states[id].freed = true
		j.details[id].Bytes, j.details[id].Spans = nil, nil // Only a replay needs them now.
		j.write(facts.Free{Time: max(j.first, j.Codes[id].Time), Code: id})
	}
}

// AddSpan notes a span that overlaps no other of its code.
func (j *Journal) AddSpan(s facts.Span) {
	j.pending = facts.Append(j.pending, s)
	d := &j.details[s.Code]
	at := sort.Search(len(d.Spans), func(i int) bool { return d.Spans[i].Start > s.Start })
	d.Spans = slices.Insert(d.Spans, at, s)
}

// AddBytes notes machine code.
func (j *Journal) AddBytes(id int32, code []byte) { j.write(facts.Bytes{Code: id, Bytes: code}) }

// AddTable notes the call frame information of some code. Bytes that the file has already are not repeated.
func (j *Journal) AddTable(t facts.Table) {
	if slices.Equal(t.Bytes, j.tables[t.Addr]) {
		t.Bytes = nil
	}
	j.write(t)
}

// NameThread notes the name that a thread has had since a time.
func (j *Journal) NameThread(tid int32, since uint64, name string) {
	j.write(facts.Thread{Time: since, TID: tid, Name: name})
}

// AddScript notes a script's text. Only a conversion needs it, so it is not kept in memory.
func (j *Journal) AddScript(s facts.Script) { j.pending = facts.Append(j.pending, s) }
