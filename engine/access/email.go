package access

import (
	"regexp"
	"strings"
)

// Email is a checked address in lower case.
type Email string

// Pattern is an address, or "@" and a domain.
type Pattern string

const maxEmailBytes = 254

// The forms leave out quotes, comments and the routing signs % and !, so that
// an address is inert in a header and reaches only the domain that it shows.
const (
	localForm  = `[a-z0-9_+'=&#-]+(\.[a-z0-9_+'=&#-]+)*`
	domainForm = `@([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z]([a-z0-9-]*[a-z0-9])?`
)

var patternForm = regexp.MustCompile(`^(` + localForm + `)?` + domainForm + `$`)

func parsePattern(text string) (Pattern, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	return Pattern(text), len(text) <= maxEmailBytes && patternForm.MatchString(text)
}

func parseEmail(text string) (Email, bool) {
	pattern, ok := parsePattern(text)
	return Email(pattern), ok && pattern[0] != '@'
}

// Patterns returns those that match the address, the one that wins first.
func (e Email) Patterns() []Pattern {
	_, domain, _ := strings.Cut(string(e), "@")
	return []Pattern{Pattern(e), Pattern("@" + domain)}
}

// Mailbox drops the dots and the +tag by which many addresses can reach one reader.
func (e Email) Mailbox() string {
	local, domain, _ := strings.Cut(string(e), "@")
	local, _, _ = strings.Cut(local, "+")
	return strings.ReplaceAll(local, ".", "") + "@" + domain
}
