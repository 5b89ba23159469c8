package pack

import "github.com/jitscope/jitscope/internal/model"

// The kinds of site.
const (
	jitSite     = "jit"
	nativeSite  = "native"
	kernelSite  = "kernel"
	unknownSite = "unknown"
)

// A site is a row of the table that the samples' frames refer to. It is an
// object, so that a later kind of frame can add its function and position.
type site struct {
	Kind string `json:"kind"`
	// Offset is from the start of Code or of a Module's file. In the kernel, and in
	// executable memory that nothing names, it is the address.
	Offset address `json:"offset,omitzero"`
	Module *int    `json:"module,omitempty"`
	Region *int    `json:"region,omitempty"`
	Feed   *int    `json:"feed,omitempty"`
	// Code and Candidates count the loads or lines in the feed's entry.
	Code       *int32  `json:"code,omitempty"`
	Candidates []int32 `json:"candidates,omitempty"`
	More       bool    `json:"more,omitempty"`
	// Outdated marks Code that a map names for another moment.
	Outdated   bool `json:"outdated,omitempty"`
	Process    *int `json:"process,omitempty"`
	Executable bool `json:"executable,omitempty"`
}

// A summary is the content of a feed's "summary" entry.
type summary struct {
	// A call is some code, the distance from its start to the target, and the target's name.
	Calls [][3]int64 `json:"calls,omitempty"`
	Names []text     `json:"names,omitempty"`
	// A load is the time since the previous one, a size, a function and a tier.
	Loads     [][4]int64 `json:"loads,omitempty"`
	Functions []compiled `json:"functions,omitempty"`
	Tiers     []tier     `json:"tiers,omitempty"`
}

// A compiled function that was never sampled has no fields.
type compiled struct {
	Name    text  `json:"name,omitempty"`
	Variant text  `json:"variant,omitempty"`
	File    text  `json:"file,omitempty"`
	Line    int32 `json:"line,omitempty"`
	Column  int32 `json:"column,omitempty"`
	Managed bool  `json:"managed,omitempty"`
}

type tier struct {
	Name  text        `json:"name,omitempty"`
	Level model.Level `json:"level,omitempty"`
}

// optional returns nil for model.None.
func optional(row int32) *int {
	if row == model.None {
		return nil
	}
	return new(int(row))
}
