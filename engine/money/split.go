package money

import (
	"cmp"
	"slices"
)

// BasisPoints is a share in ten-thousandths.
type BasisPoints int

// Whole is a share of everything.
const Whole BasisPoints = 10_000

// Split divides pot by shares that sum to Whole. Each part is floored, and the
// leftover units go to the largest remainders, ties to the earlier share.
func Split(pot Amount, shares []BasisPoints) []Amount {
	parts := make([]Amount, len(shares))
	remainders := make([]uint64, len(shares))
	order := make([]int, len(shares))
	leftover := pot
	for i, share := range shares {
		scaled := uint64(pot) * uint64(share)
		parts[i], remainders[i], order[i] = Amount(scaled/uint64(Whole)), scaled%uint64(Whole), i
		leftover -= parts[i]
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(remainders[b], remainders[a]) })
	for _, i := range order[:leftover] {
		parts[i]++
	}
	return parts
}
