package sender

import (
	"context"
	"slices"

	"pact/engine/wire"
	"pact/rails/evm"
)

const (
	resendPolls = 4 // how many of the network's polls pass before the same bytes are sent again
	raiseBlocks = 5 // and how many blocks before the fee is raised
)

// broadcast sends what is stored and not mined. A node's answer decides nothing:
// it may drop what it has accepted, and refuse what it has mined.
func (s *Sender) broadcast(ctx context.Context, now view) error {
	if err := s.Store.Health(); err != nil {
		return err
	}
	at := s.Clock()
	due := slices.DeleteFunc(slices.Clone(s.open), func(t *transfer) bool {
		return t.Nonce < now.minedNonce || at >= t.sentAt && at-t.sentAt < wire.Millis(resendPolls*s.Chain.Poll.Milliseconds())
	})
	inParallel(due, func(_ int, t *transfer) {
		t.sentAt = at
		t.sends++
		if err := s.Chain.Broadcast(ctx, t.Raw); err != nil && t.sends == 1 && ctx.Err() == nil {
			s.Log.Warn("a transaction will be sent again", "rail", s.Chain.Rail, "nonce", t.Nonce, "error", err)
		}
	})
	return nil
}

// unstick signs and stores what it takes for the transfers in flight to be mined.
func (s *Sender) unstick(now view) error {
	s.recalled = false // until what changes here is stored
	fillers, err := s.fillGaps(now)
	if err != nil {
		return err
	}
	raised, err := s.raiseFees(now)
	if err != nil {
		return err
	}
	if changed := append(fillers, raised...); len(changed) > 0 {
		return s.save(changed)
	}
	s.recalled = true
	return nil
}

// fillGaps takes again each nonce that was final and is free now, after a reorg deeper than the confirmations.
// What had succeeded under it is sent again, since the ledger has booked it. Any other gets a call that moves nothing.
func (s *Sender) fillGaps(now view) (fillers []*transfer, _ error) {
	spare := s.spare(now)
	for nonce := now.minedNonce; nonce < s.account.Next && len(fillers) < maxInFlight; nonce++ {
		if slices.ContainsFunc(s.open, func(t *transfer) bool { return t.Nonce == nonce }) {
			continue
		}
		t, err := s.lookUp(nonceName(nonce))
		if err != nil {
			return nil, err
		}
		if t == nil || t.Raw == nil || !s.signedBy(t) {
			t = &transfer{
				Nonce: nonce, Data: evm.BalanceOf.With(evm.Word(s.escrow.Account)),
				Gas: s.dialect.gasLimit(leastGas, nonce), Rate: s.offer(now),
			}
			if err := s.sign(t, now); err != nil {
				return nil, err
			}
		}
		if spare -= s.worstFee(t, now); spare < 0 {
			break
		}
		s.Log.Warn("a reorg has undone a final transaction of the escrow", "rail", s.Chain.Rail, "nonce", nonce)
		t.Name, t.Kind, t.Outcome, t.Budgeted, t.Since = nonceName(nonce), filler, inFlight, false, now.confirmed.Number
		fillers = append(fillers, t)
	}
	s.open = append(s.open, fillers...)
	s.sortOpen()
	return fillers, nil
}

// signedBy tells this key's transfers from those of an earlier key, chain or token, whose nonces were others.
func (s *Sender) signedBy(t *transfer) bool {
	raw, err := s.dialect.sign(t)
	return err == nil && slices.Equal(raw, t.Raw)
}

// raiseFees signs anew, under the same nonce, what blocks have passed over although it was sent twice.
func (s *Sender) raiseFees(now view) (raised []*transfer, _ error) {
	spare, market := s.spare(now), s.offer(now)
	for _, t := range s.open {
		passedOver := t.Nonce >= now.minedNonce && t.sends >= 2 && now.head.Number >= t.SignedAt+raiseBlocks
		// One that offers enough may only be waiting for those before it.
		toBlame := t.Nonce == now.minedNonce || t.Rate.Max < now.baseFee+now.tip || t.Rate.Tip < now.tip
		rate, possible := t.Rate.raised(market, s.Fees.MaxRate)
		extra := s.cost(t.Gas, rate.Max, now.dataFee) - s.worstFee(t, now)
		if !passedOver || !toBlame || !possible || extra > spare {
			continue
		}
		t.Rate = rate
		if err := s.sign(t, now); err != nil {
			return nil, err
		}
		spare, raised = spare-extra, append(raised, t)
	}
	return raised, nil
}
