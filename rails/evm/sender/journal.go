package sender

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/money"
	"pact/engine/wire"
)

// account is the state of the escrow key. It is stored with every change of a transfer.
type account struct {
	Identity identity       `json:"identity"`
	Next     uint64         `json:"next"`  // the first nonce that nothing was signed for
	Block    hexutil.Uint64 `json:"block"` // the newest confirmed block that was seen
	// Left sums the payouts that are final on chain, whether the ledger has booked them or not.
	Left    money.Total  `json:"left"`
	Reserve money.Amount `json:"reserve"`
	Budget  budget       `json:"budget"`
}

type identity struct {
	ChainID uint64         `json:"chainId"`
	Token   common.Address `json:"token"`
	Address common.Address `json:"address"`
}

type kind string

const (
	payout  kind = "payout"
	deposit kind = "deposit" // a payer's authorization
	filler  kind = "filler"  // takes a nonce that a reorg has freed, so that later ones can be mined
)

type outcome string

const (
	inFlight  outcome = ""
	done      outcome = "done"
	diverted  outcome = "diverted"
	unproven  outcome = "unproven"
	reverted  outcome = "reverted"
	displaced outcome = "displaced"
)

var meanings = map[outcome]string{
	inFlight:  "it is signed and sent, and not final yet",
	done:      "it is final on chain",
	diverted:  "the recipient's receive policy sent it to the chain's guard account",
	unproven:  "its transaction succeeded without the token's log of the transfer, so it is never sent again",
	reverted:  "its transaction was mined and reverted",
	displaced: "its nonce was spent by a transaction that this server did not sign",
}

// void reports whether it is certain that no money moved, so that a new nonce may be taken.
func (o outcome) void() bool { return o == reverted || o == displaced }

// transfer is one call of the token under one nonce, and every transaction that was signed for it.
type transfer struct {
	Name   string         `json:"name"`
	Kind   kind           `json:"kind"`
	Tag    Tag            `json:"tag,omitzero"`
	To     common.Address `json:"to,omitzero"`
	Amount money.Amount   `json:"amount,omitzero"`
	Data   []byte         `json:"data,omitzero"`

	Nonce uint64         `json:"nonce"`
	Since hexutil.Uint64 `json:"since"` // a confirmed block at which the nonce was unspent
	Gas   uint64         `json:"gas"`
	// Fee is an estimate until the transfer is closed. If Budgeted, it counts against the daily budget.
	Fee      money.Amount `json:"fee"`
	Budgeted bool         `json:"budgeted,omitzero"`
	Reverts  int          `json:"reverts,omitzero"` // under this nonce and earlier ones

	Hashes []common.Hash `json:"hashes"`
	// These three are of the last transaction.
	Raw      []byte         `json:"raw,omitzero"`
	Rate     rate           `json:"rate"`
	SignedAt hexutil.Uint64 `json:"signedAt"`

	Outcome outcome     `json:"outcome,omitzero"`
	Mined   common.Hash `json:"mined,omitzero"`
	// Adopted marks one that a lost copy of the server made. Its nonce and bytes are not known.
	Adopted bool `json:"adopted,omitzero"`

	sentAt wire.Millis
	sends  int
}

func nonceName(nonce uint64) string { return "nonce/" + strconv.FormatUint(nonce, 10) }

// recall reads the journal at the start, and after a write whose result is not known.
func (s *Sender) recall() error {
	if s.recalled {
		return nil
	}
	stored, rows, err := s.Store.OpenTransfers(s.Chain.Rail)
	if err != nil {
		return err
	}
	s.account, s.open = account{}, make([]*transfer, len(rows))
	if stored != nil {
		if err := json.Unmarshal(stored, &s.account); err != nil {
			return err
		}
	}
	for i, row := range rows {
		if err := json.Unmarshal(row, &s.open[i]); err != nil {
			return err
		}
	}
	s.sortOpen()
	if was, is := s.account.Identity, (identity{s.Chain.ChainID, s.Chain.Token, s.escrow.Account}); was != is {
		if len(s.open) > 0 {
			return fmt.Errorf("the %s rail has %d transfers in flight from %s on chain %d with the token %s; run with that key, chain and token until they are final",
				s.Chain.Rail, len(s.open), was.Address, was.ChainID, was.Token)
		}
		s.account = account{Identity: is, Left: s.account.Left, Budget: s.account.Budget}
	}
	s.recalled = true
	return nil
}

func (s *Sender) sortOpen() {
	slices.SortFunc(s.open, func(a, b *transfer) int { return cmp.Compare(a.Nonce, b.Nonce) })
}

// save stores the account and the transfers that have changed, in one synced write.
func (s *Sender) save(changed []*transfer) (err error) {
	s.recalled = false
	encode := func(value any) jsontext.Value {
		row, failure := json.Marshal(value)
		err = cmp.Or(err, failure)
		return row
	}
	open, closed := map[string]jsontext.Value{}, map[string]jsontext.Value{}
	for _, t := range changed {
		if t.Outcome == inFlight {
			open[t.Name] = encode(t)
			continue
		}
		brief := *t
		brief.Data, brief.Raw = nil, nil
		closed[t.Name] = encode(brief)
		if !t.Outcome.void() && !t.Adopted {
			closed[nonceName(t.Nonce)] = encode(t) // to be sent again, should a deep reorg undo it
		}
	}
	state := encode(s.account)
	if err == nil {
		err = s.Store.SaveTransfers(s.Chain.Rail, state, open, closed)
	}
	s.recalled = err == nil
	return err
}

// lookUp returns nil for a name that nothing was signed for.
func (s *Sender) lookUp(name string) (t *transfer, _ error) {
	row, err := s.Store.Transfer(s.Chain.Rail, name)
	if row == nil || err != nil {
		return nil, err
	}
	if err := json.Unmarshal(row, &t); err != nil {
		return nil, err
	}
	return t, nil
}
