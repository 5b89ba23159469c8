package html

import (
	"io"

	"github.com/jitscope/jitscope/internal/model"
)

// Write writes the report of a profile, whose files must still be open.
func Write(dst io.Writer, p *model.Profile) error {
	tiers := newTable[tier]()
	profile, activity, code := newProfileData(p, tiers), newActivityData(p, tiers), newListings(p, tiers)
	profile.Tiers = tiers.rows
	return writePage(dst, "report.js", block{"profile", profile}, block{"activity", activity}, block{"code", code})
}
