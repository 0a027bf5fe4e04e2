package badgerstore

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

// payments stands for a list of payers, in any order.
type payments struct{ count, payerSum uint32 }

func (p *payments) add(payers ...wire.PartyID) {
	for _, payer := range payers {
		p.count, p.payerSum = p.count+1, p.payerSum+crc32.ChecksumIEEE([]byte(payer))
	}
}

// checkPayments counts the payments that a pact on a live rail has taken, each of which has a claim.
func (c *check) checkPayments(serial persistence.Serial, commits []retraced) {
	pact := commits[len(commits)-1].Pact
	for _, commit := range commits {
		c.payments[serial].add(engine.DecidedPayers(commit.Entries)...)
	}
	for _, funder := range pact.Memory.Funders {
		if funder.Attempt == nil {
			continue
		}
		c.payments[serial].add(funder.Party)
		if k := credentialKey(pact.ID, funder.Attempt.Seq); !c.has(k) {
			c.fault("%v: %s of an open payment is missing", pactName{pact}, describe(k))
		}
	}
	for _, party := range pact.Parties {
		if k := addressKey(pact.Rail, party.Party); party.PaidPot+party.PaidBond > 0 && !c.has(k) {
			c.fault("%v: %s of the payer %s is missing", pactName{pact}, describe(k), party.Party)
		}
	}
}

func (c *check) checkClaims() error {
	claims := make([]payments, len(c.payments))
	err := eachJSON(c, table(tableClaim), func(k key, claim *persistence.Claim) (key, error) {
		if claim.Pact == (wire.PactID{}) { // spent by a reconciliation, on a rail that only the key names
			return append(slices.Clone(k[:1+nameBytes]), claim.Payment...), nil
		}
		snapshot, err := c.owningPact(claim.Pact)
		if err != nil {
			return nil, err
		}
		pact := snapshot.Pact
		claims[snapshot.Serial].add(claim.Party)
		if claim.Attempt != 0 {
			c.inspect(pactName{pact}, credentialKey(pact.ID, claim.Attempt), validJSON)
		}
		return claimKey(pact.Rail, claim.Payment), nil
	})
	for serial, taken := range c.payments {
		if claims[serial] == taken {
			continue
		}
		if snapshot, err := c.snapshot(persistence.Serial(serial)); err == nil && snapshot.Pact.Rail.Live() {
			c.fault("%v: its %d claim rows are not those of the %d payments that it took", pactName{snapshot.Pact}, claims[serial].count, taken.count)
		}
	}
	return err
}

func validJSON(value []byte) error {
	if !jsontext.Value(value).IsValid() {
		return errors.New("is not JSON")
	}
	return nil
}

// checkTransfers can check only the frame, since the rows are the rail's own.
func (c *check) checkTransfers() error {
	isJSON := func(_ key, row []byte) error { return validJSON(row) }
	return errors.Join(
		c.each(table(tableAccount), isJSON), c.each(table(tableRailHold), isJSON), c.each(table(tableHeartbeat), isJSON),
		c.each(table(tableTransfer), func(k key, row []byte) error {
			if !c.has(append(table(tableAccount), k[1:1+nameBytes]...)) {
				return errors.New("its rail's escrow account row is missing")
			}
			return validJSON(row)
		}),
		c.each(table(tableOpenTransfer), func(k key, _ []byte) error {
			if !c.has(append(table(tableTransfer), k[1:]...)) {
				return errors.New("its transfer row is missing")
			}
			return nil
		}))
}

func (c *check) checkAddresses() error {
	return errors.Join(
		c.each(table(tableAddress), func(_ key, address []byte) error {
			if len(address) == 0 {
				return errors.New("it is empty")
			}
			return nil
		}),
		eachJSON(c, addressRequests, func(_ key, request *persistence.AddressRequest) (key, error) {
			bound, err := c.address(request.Rail, request.Party)
			if err == nil && bound != request.Address {
				err = fmt.Errorf("it says that %s has the address %q, and the address row says %q", request.Party, request.Address, bound)
			}
			return addressRequestKey(request.Rail, request.Party), err
		}))
}
