package engine

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// Spec is the call of pacts.create. A nil member takes its default.
type Spec struct {
	Rail       wire.Rail      `json:"rail"`
	Parties    []PartySpec    `json:"parties"`
	OpenSlots  *SlotsSpec     `json:"openSlots,omitzero"`
	Proposer   wire.PartyID   `json:"proposer"`
	MinParties *int           `json:"minParties,omitzero"`
	Terms      jsontext.Value `json:"terms"`
	Windows    WindowsSpec    `json:"windows,omitzero"`
	GroupID    string         `json:"groupId,omitzero"`

	terms Terms // as Check read them
}

// PartySpec names a party and its stake.
type PartySpec struct {
	Party    wire.PartyID `json:"party"`
	Deposit  Stake        `json:"deposit"`
	Bond     Stake        `json:"bond"`
	Required *bool        `json:"required,omitzero"`
}

// SlotsSpec opens places to anyone.
type SlotsSpec struct {
	Count   int   `json:"count"`
	Deposit Stake `json:"deposit"`
	Bond    Stake `json:"bond"`
}

// Stake is money in a spec. A forgotten amount is refused, not read as zero.
type Stake struct {
	Amount *money.Amount `json:"amount"`
	Asset  money.Asset   `json:"asset"`
}

// StakeOf returns that many units of USDC.
func StakeOf(amount money.Amount) Stake { return Stake{&amount, money.USDC} }

func (s Stake) money() money.Money { return money.Units(*s.Amount) }

// WindowsSpec sets the lengths of the phases.
type WindowsSpec struct {
	Fund    *wire.Millis `json:"fund,omitzero"`
	Perform *wire.Millis `json:"perform,omitzero"`
	Object  *wire.Millis `json:"object,omitzero"`
}

func (w WindowsSpec) resolve() Windows {
	return Windows{
		Fund:    *cmp.Or(w.Fund, &DefaultWindows.Fund),
		Perform: *cmp.Or(w.Perform, &DefaultWindows.Perform),
		Object:  *cmp.Or(w.Object, &DefaultWindows.Object),
	}
}

func (p PartySpec) required() bool { return p.Required == nil || *p.Required }

func (s *Spec) slots() int {
	if s.OpenSlots == nil {
		return 0
	}
	return s.OpenSlots.Count
}

func (s *Spec) minParties() int {
	if s.MinParties != nil {
		return *s.MinParties
	}
	required := 0
	for _, party := range s.Parties {
		if party.required() {
			required++
		}
	}
	return max(required, 1)
}

// Check refuses a spec that no server would take.
func (s *Spec) Check() error {
	if len(s.GroupID) > MaxGroupIDBytes {
		return refusal.Bytes("groupId", MaxGroupIDBytes)
	}
	for _, check := range []func() error{s.checkRail, s.checkPlaces, s.checkStakes, s.checkProposer, s.checkWindows} {
		if err := check(); err != nil {
			return err
		}
	}
	return s.checkTerms()
}

func (s *Spec) checkRail() error {
	if s.Rail == "" {
		return refusal.Field("rail", "is missing; /health lists the rails of this server")
	}
	return nil
}

func (s *Spec) checkPlaces() error {
	places := len(s.Parties) + s.slots()
	switch {
	case s.OpenSlots != nil && s.OpenSlots.Count < 1:
		return refusal.Field("openSlots.count", "must be at least 1")
	case len(s.Parties) > MaxParties:
		return refusal.Count("parties", MaxParties)
	case places > MaxParties:
		return refusal.At(refusal.OverLimit, "openSlots.count", "and the named parties together are over the limit of %d", MaxParties)
	case places == 0:
		return refusal.Field("parties", "must name at least one party, unless there are openSlots")
	case s.minParties() < 1 || s.minParties() > places:
		return refusal.Field("minParties", "must be between 1 and %d, the number of parties and slots", places)
	}
	seen := make(map[wire.PartyID]bool, len(s.Parties))
	for i, party := range s.Parties {
		if err := party.Party.Check(); err != nil {
			return refusal.Field(fmt.Sprintf("parties[%d].party", i), "%v", err)
		}
		if seen[party.Party] {
			return refusal.Field(fmt.Sprintf("parties[%d].party", i), "is named twice")
		}
		seen[party.Party] = true
	}
	return nil
}

func (s *Spec) checkStakes() error {
	var total money.Amount
	add := func(path string, deposit, bond Stake, count int) error {
		if err := cmp.Or(deposit.check(path, "deposit"), bond.check(path, "bond")); err != nil {
			return err
		}
		stake := *deposit.Amount + *bond.Amount
		larger := path + ".deposit.amount"
		if *bond.Amount > *deposit.Amount {
			larger = path + ".bond.amount"
		}
		if s.Rail.Live() && stake != 0 && stake < MinLiveStake {
			return refusal.Field(larger, "is too small: on a live rail, deposit and bond together must be 0 or at least %d units", MinLiveStake)
		}
		if total += stake * money.Amount(count); total > money.Max {
			return refusal.At(refusal.OverLimit, larger, "takes the pact over the limit of %d units", money.Max)
		}
		return nil
	}
	for i, party := range s.Parties {
		if err := add(fmt.Sprintf("parties[%d]", i), party.Deposit, party.Bond, 1); err != nil {
			return err
		}
	}
	if slots := s.OpenSlots; slots != nil {
		return add("openSlots", slots.Deposit, slots.Bond, slots.Count)
	}
	return nil
}

func (s Stake) check(path, name string) error {
	switch {
	case s == Stake{}:
		return refusal.Field(path+"."+name, `is missing; for none, write {"amount": "0", "asset": "USDC"}`)
	case s.Amount == nil:
		return refusal.Field(path+"."+name+".amount", "is missing")
	case s.Asset != money.USDC:
		return refusal.Field(path+"."+name+".asset", "must be %q", money.USDC)
	}
	return nil
}

func (s *Spec) checkProposer() error {
	if s.Proposer == AnyProposer {
		return nil
	}
	for _, party := range s.Parties {
		if party.Party == s.Proposer && party.required() {
			return nil
		}
	}
	return refusal.Field("proposer", `must be one of the required parties, or "any"`)
}

func (s *Spec) checkWindows() error {
	shortest := MinMockWindow
	if s.Rail.Live() {
		shortest = MinLiveWindow
	}
	check := func(field string, window wire.Millis) error {
		if window < shortest || window > MaxWindow {
			return refusal.Field(field, "must be between %d and %d milliseconds (366 days) on this rail", shortest, MaxWindow)
		}
		return nil
	}
	windows := s.Windows.resolve()
	return cmp.Or(check("windows.fund", windows.Fund), check("windows.perform", windows.Perform), check("windows.object", windows.Object))
}

func (s *Spec) checkTerms() (err error) {
	s.terms, err = ReadTerms(s.Terms)
	return err
}
