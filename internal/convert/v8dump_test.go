package convert_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

func TestADumpOfV8GivesNoLineRatherThanAWrongOne(t *testing.T) {
	const order, price, sum = "order /shop.js:13:15", "price /shop.js:5:15", "sum /sums.js:2:18"
	others := []string{"JS:*" + price + "=shop:6:22", "JS:*" + sum + "=sums:4:40", "JS:~next /shop.js:18:15="}
	for name, c := range map[string]struct {
		codes []string // The first is sampled at each of its lines.
		want  string
	}{
		"baseline": {[]string{"JS:^" + order + "=shop:14:3 shop:15:17"}, "- -"},
		"callees under the caller's file": {
			[]string{"JS:*" + order + "=shop:14:3 shop:4:40 shop:6:22 shop:19:1 shop:15:17"},
			"shop:14 - shop:6 - shop:15",
		},
		"a callee's line among its own": {
			[]string{"JS:+" + order + "=shop:14:3 shop:14:9", "JS:^" + order + "=shop:14:3 shop:15:17"}, "shop:14 -",
		},
		"far past the last function": {[]string{"JS:*last /shop.js:30:1=shop:31:3 shop:400:3"}, "shop:31 -"},
		"files that lag": {
			[]string{"JS:*" + order + "=shop:13:15 shop:4:40 sums:3:3 sums:14:3 shop:15:17"},
			"shop:13 sums:4 sums:3 shop:14 shop:15",
		},
	} {
		r := testkit.New(t)
		r.Start(0, pid)
		d := r.Dump(0, pid, jitdump.Header{Pad: 0xDEADBEEF})
		for i, spec := range slices.Concat(c.codes, others) {
			symbol, table, _ := strings.Cut(spec, "=")
			addr := code + uint64(i)*0x100
			var entries []jitdump.DebugEntry
			for k, at := range strings.Fields(table) {
				e := jitdump.DebugEntry{Addr: addr + uint64(k), File: "/" + at[:4] + ".js"}
				if _, err := fmt.Sscanf(at[4:], ":%d:%d", &e.Line, &e.Discriminator); err != nil {
					t.Fatal(err)
				}
				entries = append(entries, e)
				if i == 0 {
					r.Hit(2, pid, e.Addr)
				}
			}
			d.Lines(1, addr, entries...)
			d.Load(1, addr, 0x100, symbol)
		}
		var got []string
		for _, stack := range testkit.Stacks(runWith(t, r, convert.Options{}).Profile) {
			_, at, _ := strings.Cut(stack, "@/")
			got = append(got, cmp.Or(strings.Replace(at, ".js", "", 1), "-"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}
