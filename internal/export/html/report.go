package html

import (
	"io"

	"github.com/jitscope/jitscope/internal/model"
)

// Write writes the report of a profile.
func Write(dst io.Writer, p *model.Profile) error {
	tiers := newTable[tier]()
	profile, activity := newProfileData(p, tiers), newActivityData(p, tiers)
	profile.Tiers = tiers.rows
	return writePage(dst, "report.js", block{"profile", profile}, block{"activity", activity})
}
