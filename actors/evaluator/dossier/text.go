package dossier

import (
	"bytes"
	"net/http"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	sniffBytes = 512
	plainType  = "text/plain"
	binaryType = "application/octet-stream"
	htmlType   = "text/html"
)

// decode reads the start of a file of size bytes in the encoding that its byte order
// mark names, or else in fallback. It returns the media type, and the text if it is text.
func decode(start []byte, size int64, fallback encoding.Encoding) (mediaType string, text Text) {
	const mostGrowth = 3 // a bad byte becomes U+FFFD
	decoded := make([]byte, mostGrowth*len(start))
	decoder := unicode.BOMOverride(fallback.NewDecoder())
	if bytes.HasPrefix(start, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(start, []byte("\x00\x00\xfe\xff")) {
		decoder = utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM).NewDecoder() // BOMOverride knows only UTF-8 and UTF-16
	}
	// Bad bytes are replaced, so the only error is half a character at a cut, which counts as cut.
	written, read, _ := decoder.Transform(decoded, start, int64(len(start)) >= size)
	decoded = decoded[:written]

	head := decoded[:min(len(decoded), 8*sniffBytes)]
	if bytes.IndexByte(head, 0) >= 0 || bytes.Count(head, []byte("\uFFFD")) > 8+len(head)/8 {
		if mediaType = sniff(start); strings.HasPrefix(mediaType, "text/") {
			mediaType = binaryType
		}
		return mediaType, Text{}
	}
	if mediaType = sniff(decoded); !strings.HasPrefix(mediaType, "text/") {
		mediaType = plainType // such as a report that starts with "BM", as a bitmap does
	}
	return mediaType, Text{valid(string(decoded)), max(size-int64(read), 0)}
}

func sniff(start []byte) string {
	mediaType, _, _ := strings.Cut(http.DetectContentType(start), ";")
	return mediaType
}

// visible reduces HTML to its text, a line for each block. It builds no tree, so it takes linear time on any input.
func visible(page Text) Text {
	var text strings.Builder
	tokens := html.NewTokenizer(strings.NewReader(page.Text))
	for inCode := false; ; {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			return Text{squeeze(text.String()), page.CutBytes}
		case html.TextToken:
			if !inCode {
				text.Write(tokens.Text())
			}
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			name, _ := tokens.TagName()
			tag := atom.Lookup(name)
			inCode = kind != html.EndTagToken && (tag == atom.Script || tag == atom.Style)
			text.WriteString(gapAt(tag))
		}
	}
}

func gapAt(tag atom.Atom) string {
	switch tag {
	case atom.A, atom.Abbr, atom.B, atom.Code, atom.Em, atom.I, atom.Mark, atom.Small, atom.Span, atom.Strong, atom.U:
		return ""
	case atom.Td, atom.Th:
		return " "
	}
	return "\n"
}

func squeeze(text string) string {
	var lines []string
	for line := range strings.Lines(valid(text)) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return strings.Join(lines, "\n")
}
