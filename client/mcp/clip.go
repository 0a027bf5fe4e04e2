package mcp

import "unicode/utf8"

// clip cuts text to at most limit bytes, between characters, and counts the bytes that it left out.
func clip(text string, limit int) (head string, omitted int) {
	if len(text) <= limit {
		return text, 0
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit], len(text) - limit
}
