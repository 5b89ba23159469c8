// Package converted gives the tests of exporters a small profile.
package converted

import (
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

// Profile has two samples of hot, called by main. A third, of a second
// process, is in another function that has hot's address by then, and has four times the period.
func Profile(t testing.TB) *model.Profile {
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, testkit.Code+0x100, 0x10, "JS:^main /a.js:9:1")
	d.Lines(1, testkit.Code, jitdump.DebugEntry{Addr: testkit.Code, Line: 2, File: "/a.js"})
	d.Load(1, testkit.Code, 0x10, "JS:*hot /a.js:1:1")
	r.Hit(2, testkit.PID, testkit.Code, testkit.Code+0x101)
	r.Hit(3, testkit.PID, testkit.Code, testkit.Code+0x101)
	d.Load(4, testkit.Code, 0x10, "JS:*next /b.js:1:1")
	r.Fork(5, testkit.PID, testkit.PID+1)
	r.HitFor(4*testkit.Period, 6, testkit.PID+1, testkit.Code)
	result, err := convert.Run(t.Context(), r.Save(), convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = result.Close() })
	return result.Profile
}
