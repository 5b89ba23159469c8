package pack

import (
	"errors"
	"regexp"

	"github.com/jitscope/jitscope/internal/model"
)

// A warning is about something that the pack has no more of than was readable.
type warning struct {
	Code    warningCode `json:"code"`
	Path    text        `json:"path,omitempty"`
	Message text        `json:"message"`
	Fix     text        `json:"fix"`
}

// A warningCode is printed as it is, unlike the other fields.
type warningCode string

func (c *warningCode) UnmarshalText(b []byte) error {
	if plain, _ := regexp.Match(`^[a-z0-9-]{1,64}$`, b); !plain {
		return errors.New("a warning has a malformed code")
	}
	*c = warningCode(b)
	return nil
}

func warningsOf(all []model.Diagnostic) (warnings []warning) {
	for _, d := range all {
		warnings = append(warnings, warning{warningCode(d.Code), text(d.Path), text(d.Message), text(d.Fix)})
	}
	return warnings
}

func diagnosticsOf(warnings []warning) (all []model.Diagnostic) {
	for _, w := range warnings {
		all = append(all, model.Diagnostic{
			Code: string(w.Code), Path: string(w.Path), Message: string(w.Message), Fix: string(w.Fix),
		})
	}
	return all
}
