package simulation_test

import (
	"cmp"
	"slices"
)

// The model is the protocol's table of endings, written again. It imports nothing of the product.

// stake is what one party puts in.
type stake struct{ deposit, bond int64 }

func (s stake) total() int64 { return s.deposit + s.bond }

type reply int

const (
	silent reply = iota
	cosigns
	objects
)

// ruling is a judge's word. With no shares, each deposit goes back.
type ruling struct {
	objection string
	shares    []int64
}

// course is what the parties and the judge did, or mean to do. Lists are in the order of the parties.
type course struct {
	funded    []bool
	proposed  bool
	replies   []reply
	cancelled bool
	ruled     bool
}

// deal is the part of a pact that the model goes by.
type deal struct {
	stakes         []stake
	proposer       int
	proposal       []int64 // basis points
	ruling         ruling
	proposalStands bool // if no verdict comes
}

// ending says how a pact ends, and what each party has gained or lost once all is paid.
type ending struct {
	reason string
	gains  []int64
	fee    int64
}

func (d deal) ending(c course) ending {
	switch {
	case slices.Contains(c.funded, false):
		return d.divide("unfunded", nil)
	case c.cancelled:
		return d.divide("mutual", nil)
	case !c.proposed:
		return d.divide("undelivered", nil)
	case !slices.Contains(c.replies, objects):
		for i, reply := range c.replies {
			if reply == silent && i != d.proposer {
				return d.divide("silence", d.proposal)
			}
		}
		return d.divide("cosigned", d.proposal)
	case c.ruled:
		return d.verdict(c.replies)
	case d.proposalStands:
		return d.divide("no_verdict", d.proposal)
	}
	return d.divide("no_verdict", nil)
}

func (d deal) verdict(replies []reply) ending {
	end := d.divide("verdict", d.ruling.shares)
	if d.ruling.objection == "rejected" {
		end = d.divide("verdict", d.proposal)
	}
	for i, stake := range d.stakes {
		var lost int64
		switch objected, proposed := replies[i] == objects, i == d.proposer; {
		case d.ruling.objection == "rejected" && objected, d.ruling.objection == "upheld" && proposed:
			lost = stake.bond
		case d.ruling.objection == "split" && (objected || proposed):
			lost = stake.bond / 2
		}
		end.gains[i] -= lost
		end.fee += lost
	}
	return end
}

// divide floors each share of the pot, and gives the rest to the largest remainders, ties to the earlier party.
func (d deal) divide(reason string, shares []int64) ending {
	end := ending{reason: reason, gains: make([]int64, len(d.stakes))}
	if shares == nil {
		return end
	}
	var pot int64
	for _, stake := range d.stakes {
		pot += stake.deposit
	}
	left, order := pot, make([]int, len(shares))
	for i, share := range shares {
		order[i], end.gains[i] = i, pot*share/10_000-d.stakes[i].deposit
		left -= pot * share / 10_000
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(pot*shares[b]%10_000, pot*shares[a]%10_000) })
	for _, i := range order[:left] {
		end.gains[i]++
	}
	return end
}
