package runtimes

import (
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// levels ranks the names that jitlog documents for tiers.
var levels = map[string]model.Level{
	"interpreter": model.Interpreted, "baseline": model.Baseline, "mid-tier": model.MidTier,
	"optimized": model.Optimized, "stub": model.Stub,
}

// WithTier returns the name with the tier that its dump gives it, if that is not "".
func (n Name) WithTier(tier string) Name {
	if tier != "" {
		n.Tier = model.Tier{Name: tier, Level: levels[strings.TrimSuffix(tier, model.OSRSuffix)]}
		n.Managed = n.Managed && n.Tier.Level != model.Stub
	}
	return n
}
