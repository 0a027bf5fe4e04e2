package sender

import (
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/params"

	"pact/engine/money"
	"pact/engine/wire"
)

// leastGas is less than any transfer of a token takes.
const leastGas = 30_000

// rate is what a transaction offers for each gas.
type rate struct {
	Tip uint64 `json:"tip"`
	Max uint64 `json:"max"`
}

// offer leaves room for the base fee to double.
func (s *Sender) offer(now view) rate {
	return rate{now.tip, min(2*now.baseFee+now.tip, s.Fees.MaxRate)}
}

// raised returns a rate that can replace r, if there is one within limit. Nodes ask for a tenth more of both parts.
func (r rate) raised(market rate, limit uint64) (_ rate, possible bool) {
	next := rate{Max: min(max(r.Max+r.Max/8+1, market.Max), limit)}
	next.Tip = min(max(r.Tip+r.Tip/2+1, market.Tip), next.Max)
	return next, next.Max > r.Max+r.Max/10 && next.Tip > r.Tip+r.Tip/10
}

// worth converts what gas is priced in to the token's units. roundUp is for costs.
func (s *Sender) worth(wei *big.Int, roundUp bool) money.Amount {
	units := new(big.Int).Mul(wei, big.NewInt(int64(s.dialect.coinPrice())))
	if roundUp {
		units.Add(units, big.NewInt(params.Ether-1))
	}
	return capped(units.Div(units, big.NewInt(params.Ether)))
}

func capped(units *big.Int) money.Amount {
	if !units.IsInt64() {
		return money.Max
	}
	return min(money.Amount(units.Int64()), money.Max)
}

func (s *Sender) cost(gas, price, dataFee uint64) money.Amount {
	wei := new(big.Int).Mul(new(big.Int).SetUint64(gas), new(big.Int).SetUint64(price))
	return s.worth(wei.Add(wei, new(big.Int).SetUint64(dataFee)), true)
}

func (s *Sender) likelyFee(gas uint64, now view) money.Amount {
	return s.cost(gas, min(now.baseFee+now.tip, s.Fees.MaxRate), now.dataFee)
}

func (s *Sender) worstFee(t *transfer, now view) money.Amount {
	return s.cost(t.Gas, t.Rate.Max, now.dataFee)
}

// spare is the reserve that would remain if every transfer in flight cost the most that it can.
func (s *Sender) spare(now view) money.Amount {
	spare := s.account.Reserve
	for _, t := range s.open {
		spare -= s.worstFee(t, now)
	}
	return spare
}

// budget is what one UTC day's fees have taken of Fees.DailyBudget.
type budget struct {
	Day   int64        `json:"day"`
	Spent money.Amount `json:"spent"`
	// OnDeposits is the part of Spent that went to authorizations. Only that part can stop
	// further ones, or else anyone could stop all funding by withdrawing often.
	OnDeposits money.Amount `json:"onDeposits"`
}

// on returns the budget at a time. A clock that is set back brings no new one.
func (b budget) on(now wire.Millis) budget {
	if day := int64(now) / (24 * time.Hour).Milliseconds(); day > b.Day {
		return budget{Day: day}
	}
	return b
}

func (b *budget) charge(t *transfer) {
	if t.Budgeted {
		b.Spent += t.Fee
	}
	// A deposit in flight may yet be wasted.
	if t.Kind == deposit && (t.Budgeted || t.Outcome == inFlight) {
		b.OnDeposits += t.Fee
	}
}

// committed is today's budget with the transfers in flight.
func (s *Sender) committed() budget {
	b := s.account.Budget.on(s.Clock())
	for _, t := range s.open {
		b.charge(t)
	}
	return b
}
