package model

// Privacy says what the record leaves out, beyond the secrets that are always masked.
type Privacy struct {
	// MaskPatterns are regular expressions, the organisation's and then the fleet's.
	MaskPatterns []string
	Output       KeptOutput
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
