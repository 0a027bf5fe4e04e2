package offers

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"pact/engine/refusal"
)

// MaxQueryWords is how many words one search may name.
const MaxQueryWords = 32

// Keyword is a word, a tag or a seller, folded and marked as which.
// An offer matches a search if it has every keyword of the search.
type Keyword string

func tagKeyword(tag string) Keyword       { return Keyword("#" + fold(tag)) }
func sellerKeyword(seller string) Keyword { return Keyword("@" + fold(seller)) }

// Keywords returns all that the offer can be found by, with repeats.
func (o *Offer) Keywords() []Keyword {
	keywords := append(words(o.Text+" "+strings.Join(o.Tags, " ")), sellerKeyword(string(o.By)))
	for _, tag := range o.Tags {
		keywords = append(keywords, tagKeyword(tag))
	}
	return keywords
}

// ParseSearch returns the keywords of the parameters tags, q and by.
func ParseSearch(tags, q, by string) ([]Keyword, error) {
	keywords := words(q)
	switch {
	case len(keywords) > MaxQueryWords:
		return nil, refusal.Count("q", MaxQueryWords)
	case len(keywords) == 0 && fold(q) != "":
		return nil, refusal.Field("q", "must hold a word of letters or digits")
	}
	named := SplitTags(tags)
	if len(named) > MaxTags {
		return nil, refusal.Count("tags", MaxTags)
	}
	for _, tag := range named {
		keywords = append(keywords, tagKeyword(tag))
	}
	switch seller := fold(by); {
	case seller == "":
		return keywords, nil
	case !strings.HasPrefix(seller, "ed25519:"):
		return nil, refusal.Field("by", "must be a party id, which starts with ed25519:")
	}
	return append(keywords, sellerKeyword(by)), nil
}

// SplitTags reads a comma-separated list, and drops stray spaces and commas.
func SplitTags(list string) []string {
	tags := strings.Split(list, ",")
	for i := range tags {
		tags[i] = strings.TrimSpace(tags[i])
	}
	return slices.DeleteFunc(tags, func(tag string) bool { return tag == "" })
}

// fold gives one spelling to texts that differ in case, spacing or Unicode form.
func fold(text string) string { return strings.Join(strings.Fields(foldCase(text)), " ") }

func foldCase(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return cases.Fold().String(norm.NFKC.String(text))
	}
	return strings.ToLower(text) // the same, and many times faster
}

// words returns the runs of letters and digits. Chinese and Japanese have no spaces, so each character is a word.
func words(text string) (found []Keyword) {
	var spaced strings.Builder
	for _, r := range foldCase(text) {
		switch {
		case r > unicode.MaxASCII && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r):
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	for word := range strings.FieldsSeq(spaced.String()) {
		found = append(found, Keyword(word))
	}
	return found
}
