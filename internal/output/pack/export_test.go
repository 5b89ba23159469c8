package pack

import "testing"

// SpillEarly has a test's packs use their temporary files.
func SpillEarly(t *testing.T) {
	before := residentPages
	residentPages = 2
	t.Cleanup(func() { residentPages = before })
}
