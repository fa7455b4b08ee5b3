package mask

import "github.com/charter-governance/charter/server/model"

// findCard hides a payment card's number, written whole or in groups. It must have a network's prefix
// and length and a right check digit, and must not be part of a longer word or number.
func findCard(p *passage, start, _ int) int {
	text := p.text
	if before := at(text, start-1); !startsWord(text, start) || oneOf(before, ".-") && isDigit(at(text, start-2)) {
		return 0
	}
	var room [19]byte
	digits := room[:0]
	for i := start; ; {
		end := skip(text[:min(len(text), i+len(room)+1)], i, isDigit)
		if end-i < 2 || len(digits)+end-i > len(room) {
			return 0
		}
		digits = append(digits, text[i:end]...)
		after := at(text, end)
		if !isAlnum(after) && (!oneOf(after, ".-") || !isDigit(at(text, end+1))) && len(digits) >= 14 && isCard(string(digits)) {
			p.mark(start, end, hidden)
			return end
		}
		if !oneOf(after, " -") {
			return 0
		}
		i = end + 1
	}
}

func isCard(number string) bool {
	var issued bool
	switch len(number) {
	case 14:
		issued = model.HasAnyPrefix(number, "30", "36", "38")
	case 15:
		issued = model.HasAnyPrefix(number, "34", "37")
	case 16:
		issued = model.HasAnyPrefix(number, "4", "35", "60", "62", "64", "65") || "51" <= number && number < "56" || "2221" <= number && number < "2721"
	case 19:
		issued = model.HasAnyPrefix(number, "4", "62")
	}
	sum := 0
	for i := range len(number) {
		digit := int(number[len(number)-1-i]-'0') << (i % 2)
		sum += digit/10 + digit%10
	}
	return issued && sum%10 == 0
}
