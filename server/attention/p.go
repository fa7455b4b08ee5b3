package attention

// P is a ranking weight.
func P(_ string, v float32) float32 { return v }
