package glob

// MaxAlternatives bounds the patterns that the braces of one may stand for.
const MaxAlternatives = 256

// ExpandBraces turns a{b,c} into ab and ac. It reports false past MaxAlternatives.
func ExpandBraces(pattern string) ([]string, bool) {
	var expanded []string
	pending := []string{pattern}
	for steps := 0; len(pending) > 0; steps++ {
		if len(expanded)+len(pending) > MaxAlternatives || steps > 4*MaxAlternatives {
			return nil, false
		}
		next := pending[0]
		pending = pending[1:]
		cuts := firstBraces(next)
		if cuts == nil {
			expanded = append(expanded, next)
		}
		for i := 1; i < len(cuts); i++ {
			pending = append(pending, next[:cuts[0]]+next[cuts[i-1]+1:cuts[i]]+next[cuts[len(cuts)-1]+1:])
		}
	}
	return expanded, true
}

// firstBraces returns the offsets of the first pair of braces and of the commas between them.
func firstBraces(pattern string) (cuts []int) {
	depth := 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[':
			i += classLength(pattern[i:]) - 1
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				return append(cuts, i)
			}
		}
	}
	return nil
}
