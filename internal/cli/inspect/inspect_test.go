package inspect

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/testkit"
)

// listed returns the objects that list prints as JSON Lines, and checks that it prints as many lines of harmless text.
func listed(t *testing.T, list func(*Printer) (damage, err error)) (records []map[string]any, damage error) {
	var text, lines bytes.Buffer
	for asJSON, dst := range map[bool]*bytes.Buffer{false: &text, true: &lines} {
		p := NewPrinter(dst, asJSON)
		var err error
		damage, err = list(p)
		if err := errors.Join(err, p.Flush()); err != nil {
			t.Fatal(err)
		}
	}
	for line := range bytes.Lines(lines.Bytes()) {
		var record map[string]any
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		records = append(records, record)
	}
	starts := regexp.MustCompile(`(?m)^ *\d+  [A-Z]+\b`).FindAllString(text.String(), -1)
	if len(starts) != len(records) || strings.Contains(text.String(), "\x1b") {
		t.Errorf("%d records are printed as:\n%s", len(records), &text)
	}
	return records, damage
}

const hostile = "a \"b\"\x1b[2J"

func TestDumpIsListedUpToItsDamage(t *testing.T) {
	d := testkit.New(t).Runtime()
	d.Load(1, testkit.Code, 16, hostile+"\n")
	d.Load(2, testkit.Code, 16, "cut off")
	content := d.Bytes()
	records, damage := listed(t, func(p *Printer) (error, error) {
		return p.Dump(bytes.NewReader(content[:len(content)-5]), nil)
	})
	if load := records[1]; damage == nil || load["name"] != hostile+"\n" || load["addr"] != "0x7e0000000000" ||
		load["offset"] != 40.0 {
		t.Errorf("got %v and %v", records, damage)
	}
}

func TestMapIsListedPastABadLine(t *testing.T) {
	records, damage := listed(t, func(p *Printer) (error, error) {
		return p.Map(strings.NewReader("bad\n10 20 " + hostile + "\n"))
	})
	if last := records[len(records)-1]; damage == nil || last["name"] != hostile {
		t.Errorf("got %v and %v", records, damage)
	}
}

func TestRecordingIsListed(t *testing.T) {
	r := testkit.New(t)
	r.Comm(testkit.At(0), perfdata.Comm{PID: 7, TID: 8, Name: hostile})
	r.Hit(1, 7, testkit.Code)
	content, _ := os.ReadFile(r.Save())
	records, damage := listed(t, func(p *Printer) (error, error) {
		f, err := perfdata.Open(perfdata.Part{Data: bytes.NewReader(content), Size: int64(len(content))})
		if err != nil {
			return nil, err
		}
		return p.Recording(t.Context(), f)
	})
	comm, sample := records[len(records)-2], records[len(records)-1]
	if damage != nil || comm["type"] != "COMM" || comm["tid"] != 8.0 || sample["ip"] != "0x7e0000000000" {
		t.Errorf("got %v and %v", records, damage)
	}
}
