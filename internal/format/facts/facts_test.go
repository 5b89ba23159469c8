package facts_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/model"
)

var records = []facts.Record{
	facts.Function{Symbol: "f", File: "F", Line: 3},
	facts.Code{Time: 1, Addr: 0x80, Size: 2, Tier: model.Tier{Name: "c2", Level: model.Optimized}, Notes: []uint64{7}},
	facts.Span{End: 2, Places: []facts.Place{{Line: 4, Column: 5}}},
	facts.Bytes{Bytes: []byte{0x90, 0xc3}},
	facts.Free{Time: 9},
	facts.Thread{Time: 2, TID: 6, Name: "main"},
}

// version1 is those records as they were first stored. It must open for ever.
const version1 = "JSFACTS\n\x01" + "\x01\x05\x01f\x01F\x03" + "\x02\x0b\x01\x80\x01\x02\x00\x02c2\x04\x01\x07" +
	"\x03\x07\x00\x00\x02\x01\x00\x04\x05" + "\x04\x04\x00\x02\x90\xc3" + "\x05\x02\x09\x00" +
	"\x06\x07\x02\x06\x04main"

func read(file string) (got []facts.Record, err error) {
	err = facts.Read([]byte(file), func(r facts.Record) { got = append(got, r) })
	return got, err
}

func TestStoredBytes(t *testing.T) {
	file := facts.Header()
	for _, r := range records {
		file = facts.Append(file, r)
	}
	const unknownRecord = "\x7f\x02ab"
	if got, err := read(version1 + unknownRecord); string(file) != version1 || err != nil ||
		!reflect.DeepEqual(got, records) {
		t.Errorf("wrote %q, and read %v, %v", file, got, err)
	}
}

func TestDamageKeepsWhatCameBefore(t *testing.T) {
	for _, file := range []string{version1 + "\x06\x09\x01", version1 + "\x05\x02\x09\x01"} {
		if got, err := read(file); err == nil || len(got) != len(records) {
			t.Errorf("%d records, %v", len(got), err)
		}
	}
	if _, err := read("JSFACTS\n\x02"); !errors.Is(err, facts.ErrHeader) {
		t.Errorf("a later version gives %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(version1)
	f.Fuzz(func(t *testing.T, content string) {
		got, _ := read(content)
		file := facts.Header()
		for _, r := range got {
			file = facts.Append(file, r)
		}
		if again, err := read(string(file)); err != nil || !reflect.DeepEqual(again, got) {
			t.Errorf("%v became %v, %v", got, again, err)
		}
	})
}
