package model

import (
	"fmt"
	"time"
)

// Privacy says what the record leaves out, beyond the secrets that are always masked.
type Privacy struct {
	// MaskPatterns are regular expressions, the organisation's and then the fleet's.
	MaskPatterns []string
	Output       KeptOutput
	// Retention is the age at which text is erased; zero keeps it.
	Retention time.Duration
}

// Day is the unit in which a retention is usually given.
const Day = 24 * time.Hour

// RetentionText returns the retention as a folder would give it.
func (p Privacy) RetentionText() string {
	if p.Retention%Day == 0 {
		return fmt.Sprintf("%dd", p.Retention/Day)
	}
	return p.Retention.String()
}

// KeptOutput says whose output is stored.
type KeptOutput string

// The values of Privacy.Output. Empty means KeepCheckOutput.
const (
	KeepNoOutput KeptOutput = "none"
	// KeepCheckOutput keeps the output of an action that runs a check and prints nothing else.
	KeepCheckOutput KeptOutput = "checks"
	// KeepAllOutput keeps any output but the contents of files.
	KeepAllOutput KeptOutput = "all"
)
