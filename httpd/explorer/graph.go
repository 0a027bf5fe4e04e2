package explorer

import (
	"fmt"

	"pact/engine/wire"
)

// The drawing's measures, in pixels.
const (
	boxWidth, boxHeight = 164, 48
	columnGap, rowGap   = 12, 44
	// A drawing up to this wide is still legible when it shrinks to a phone.
	maxShrinkable = 3 * (boxWidth + columnGap)
)

// graph is the way of money from parties, through pacts, to parties. Time runs downwards.
type graph struct {
	Width, Height int
	Rows          [][]*box
	Arrows        []arrow
}

type box struct {
	X, Y           int // of its centre
	Title, Caption string
	Link           string
	Pact, Expected bool
	row            int
}

type arrow struct {
	from, to *box
	Label    string
	Expected bool
}

// draw lays out pacts, oldest first. A party that pays after it was paid keeps its box, which is what joins a chain.
func draw(pacts []summary) (g graph) {
	type holder struct {
		rail  wire.Rail
		party wire.PartyID
	}
	paid := map[holder]*box{}
	for _, pact := range pacts {
		inflows, row := pact.inflows(), 0
		for _, in := range inflows {
			if earlier := paid[holder{pact.Rail.Name, in.party}]; earlier != nil {
				row = max(row, earlier.row+1)
			}
		}
		if row == 0 {
			row = len(g.Rows) + min(len(inflows), 1)
		}
		caption := pact.PaidIn().String()
		if pact.Rail.Play {
			caption += " (play)"
		}
		centre := g.add(row, &box{Title: stateWords[pact.State], Caption: caption, Link: "/explore/pacts/" + pact.ID.String(), Pact: true})
		for _, in := range inflows {
			if earlier := paid[holder{pact.Rail.Name, in.party}]; earlier != nil {
				g.Arrows = append(g.Arrows, arrow{earlier, centre, in.amount.String(), in.expected})
			} else {
				g.Arrows = append(g.Arrows, arrow{g.add(row-1, in.box("paid", "to pay")), centre, "", in.expected})
			}
		}
		for _, out := range pact.outflows() {
			recipient := g.add(row+1, out.box("gets", "may get"))
			g.Arrows = append(g.Arrows, arrow{centre, recipient, "", out.expected})
			if out.party != "" && !out.expected {
				paid[holder{pact.Rail.Name, out.party}] = recipient
			}
		}
	}
	g.place()
	return g
}

func (f flow) box(did, would string) *box {
	if f.expected {
		did = would
	}
	b := &box{Title: fmt.Sprintf("%d others", f.others), Caption: did + " " + f.amount.String(), Expected: f.expected}
	if f.party != "" {
		b.Title, b.Link = short(f.party), "/explore/parties/"+string(f.party)
	}
	return b
}

func (g *graph) add(row int, b *box) *box {
	for len(g.Rows) <= row {
		g.Rows = append(g.Rows, nil)
	}
	b.row, g.Rows[row] = row, append(g.Rows[row], b)
	return b
}

// place centres each row.
func (g *graph) place() {
	const column, line = boxWidth + columnGap, boxHeight + rowGap
	for _, row := range g.Rows {
		g.Width = max(g.Width, len(row)*column)
	}
	g.Height = len(g.Rows)*line - rowGap + columnGap
	for y, row := range g.Rows {
		for x, b := range row {
			b.X, b.Y = (g.Width-(len(row)-1)*column)/2+x*column, (boxHeight+columnGap)/2+y*line
		}
	}
}

func (g graph) Shrinks() bool { return g.Width <= maxShrinkable }

// Long reports whether the caption needs smaller letters to fit.
func (b *box) Long() bool { return len(b.Caption) > 22 }

func (a arrow) Path() string {
	return fmt.Sprintf("M%[1]d %[2]dC%[1]d %[3]d %[4]d %[3]d %[4]d %[5]dv7", a.from.X, a.from.Y+boxHeight/2, a.Y()-4, a.to.X, a.to.Y-boxHeight/2-8)
}

// X and Y are the arrow's middle.
func (a arrow) X() int { return (a.from.X + a.to.X) / 2 }
func (a arrow) Y() int { return (a.from.Y + a.to.Y) / 2 }
