package badgerstore

import (
	"github.com/go-json-experiment/json"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// progressRow is a stored pact without its charter. It starts with the version.
type progressRow []byte

func encodeProgress(p *engine.Pact) (progressRow, error) {
	c := codec{row: make([]byte, 0, 256+160*len(p.Parties))}
	err := c.progress(p)
	return progressRow(c.row), err
}

func (r progressRow) version() uint64 { return (*unpacker)(&r).number() }

func (r progressRow) decode() (_ *engine.Pact, err error) {
	defer noteDamage(&err)
	c, p := codec{row: unpacker(r), reading: true}, new(engine.Pact)
	return p, c.progress(p)
}

// progress is the row's format. Any change to it needs a new formatVersion.
func (c *codec) progress(p *engine.Pact) error {
	number(c, &p.Version, &p.StateNonce)
	c.fixed(p.ID[:])
	c.fixed(p.Head[:])
	text(c, &p.State)
	text(c, &p.Settlement.Reason)
	number(c, &p.ActiveAt, &p.PerformBy, &p.ProposedAt, &p.ObjectBy, &p.DisputedAt, &p.VerdictBy, &p.ClosedAt)
	list(c, &p.Parties, func(party *engine.Party) {
		c.party(&party.Party)
		c.money(&party.Deposit, &party.Bond)
		c.flag(&party.Required, &party.Confirmed, &party.Reserved)
		number(c, &party.PaidPot, &party.PaidBond)
	})
	number(c, &p.OpenSlots.Count, &p.OpenSlots.Taken)
	c.money(&p.OpenSlots.Deposit, &p.OpenSlots.Bond)
	list(c, &p.Blobs, func(blob *engine.Blob) {
		c.fixed(blob.Hash[:])
		number(c, &blob.Size)
		c.party(&blob.By)
	})
	optional(c, &p.Proposal, c.proposal)
	list(c, &p.Objections, func(objection *engine.Objection) {
		if !c.reading && isLong(objection) {
			objection = &engine.Objection{By: objection.By} // see objections.go
		}
		c.objection(objection)
	})
	list(c, &p.Payouts, func(payout *engine.Payout) {
		c.fixed(payout.SettlementID[:])
		c.party(&payout.Party)
		number(c, &payout.Amount)
		text(c, &payout.Status)
		text(c, &payout.Reference, &payout.Reason)
		c.flag(&payout.Withdrawal)
		optional(c, &payout.Returns, func(origin *engine.Origin) {
			text(c, &origin.Sender)
			text(c, &origin.Reference)
		})
	})
	c.memory(&p.Memory)
	return c.verdict(&p.Verdict)
}

func (c *codec) money(values ...*money.Money) {
	for _, value := range values {
		number(c, &value.Amount)
		text(c, &value.Asset)
	}
}

func (c *codec) proposal(p *engine.Proposal) {
	c.party(&p.By)
	list(c, &p.Distribution, func(share *engine.Share) {
		c.party(&share.Party)
		number(c, &share.BP)
	})
	list(c, &p.Evidence, c.evidence)
	list(c, &p.Cosigners, c.party)
}

func (c *codec) objection(o *engine.Objection) {
	c.party(&o.By)
	text(c, &o.Reason)
	list(c, &o.Evidence, c.evidence)
}

func (c *codec) evidence(e *engine.Evidence) {
	isBlob := e.Blob != wire.Digest{}
	if c.flag(&isBlob); isBlob {
		c.fixed(e.Blob[:])
	}
	text(c, &e.URL, &e.Note)
}

func (c *codec) memory(m *engine.Memory) {
	number(c, &m.Named, &m.SlotFundings)
	number(c, &m.LastAt, &m.JudgingSince, &m.OwedSince)
	number(c, &m.ProposalNonce)
	c.fixed(sized(c, &m.Calls))
	list(c, &m.Funders, func(funder *engine.Funder) {
		c.party(&funder.Party)
		number(c, &funder.Fundings)
		number(c, &funder.OldestNonce)
		optional(c, &funder.Attempt, func(attempt *engine.Attempt) {
			c.fixed(attempt.Call[:])
			number(c, &attempt.Seq)
			number(c, &attempt.Deposit, &attempt.Bond)
			number(c, &attempt.Since)
			c.flag(&attempt.Released)
		})
	})
	list(c, &m.Receipts, func(receipt *engine.Receipt) {
		c.fixed(receipt.Call[:])
		text(c, &receipt.Reference)
		number(c, &receipt.At)
	})
}

// verdict ends the row, as JSON: few pacts have one.
func (c *codec) verdict(verdict **engine.Verdict) error {
	switch {
	case c.reading && len(c.row) > 0:
		return json.Unmarshal(c.row, verdict)
	case !c.reading && *verdict != nil:
		encoded, err := json.Marshal(*verdict)
		c.row = append(c.row, encoded...)
		return err
	}
	return nil
}
