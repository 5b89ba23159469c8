package runtimes

// Heat tells a reader which code is worth all its spans. Only listings need those of instructions
// without samples, and people read the listings of hot code.
type Heat struct{ samples int }

// CodeHeat is what Heat knows of one piece of code.
type CodeHeat struct {
	Samples int
	isHot   bool
}

// Add counts a sample, and reports whether that has made its code hot.
func (h *Heat) Add(code *CodeHeat) (becameHot bool) {
	const fewest, most, oneIn = 8, 64, 500
	h.samples++
	code.Samples++
	becameHot = !code.isHot && code.Samples >= min(max(h.samples/oneIn, fewest), most)
	code.isHot = code.isHot || becameHot
	return becameHot
}
