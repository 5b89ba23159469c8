package jitcode

import (
	"testing"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/facts"
)

func TestAResumedJournalGoesOnWithItsFile(t *testing.T) {
	write := func(j *Journal, name string, time uint64) []byte {
		j.Begin(time, time)
		code := j.Load(facts.Code{Addr: 0x1000, Size: 8, Function: j.Function(facts.Function{Symbol: name})})
		j.AddSample(1, time, []facts.Frame{{Code: code}})
		return j.Take()
	}
	file := write(NewJournal(nil), "first", 1e9)
	resumed, err := ResumeJournal(file)
	if err != nil {
		t.Fatal(err)
	}
	book, err := ReadBook(locate.InMemory("facts", append(file, write(resumed, "second", 2e9)...)))
	if err != nil || book.Damage != nil {
		t.Fatal(err, book)
	}
	for time, want := range map[uint64]string{1e9: "first", 2e9: "second"} {
		if frames := book.AppendFrames(nil, 1, time); len(frames) != 1 || book.Codes[frames[0].Code].Name() != want {
			t.Errorf("the sample at %d has %v, not %s", time, frames, want)
		}
	}
}
