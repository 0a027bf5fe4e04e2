package arbitrum

import (
	"fmt"
	"time"
)

// closeCall is how near two moments must be, or how far apart two clocks, to deserve a warning.
const closeCall = 5 * time.Minute

// checkMinedBy refuses a plan unless a later second than the block's is still in time, since
// the plan has yet to be signed and sent. last is the period's last second.
func (r *Review) checkMinedBy(period string, last, now Seconds) error {
	switch {
	case now.after(last):
		return fmt.Errorf("the %s ended at %s, and the chain's time is %s", period, last.Date(), now.Date())
	case now == last:
		return fmt.Errorf("the %s ends with the chain's present second, %s, so a transaction would be mined too late", period, now.Date())
	case !last.after(now.plus(secondsIn(closeCall))):
		r.warn(fmt.Sprintf("Send this at once: it reverts unless it is mined by %s, and the chain's time is %s.", last.Date(), now.Date()))
	}
	return nil
}

// checkWindow is checkMinedBy for an end that the contract has to add up.
func (r *Review) checkWindow(period string, last, now Seconds) error {
	if last == never {
		return fmt.Errorf("the %s is so long that the contract overflows on it", period)
	}
	return r.checkMinedBy(period, last, now)
}

func checkPast(period string, last, now Seconds) error {
	if !now.after(last) {
		return fmt.Errorf("the %s runs until %s, and the chain's time is %s", period, last.Date(), now.Date())
	}
	return nil
}

// warnIfOutOfStep notices a node that lags, whose checks are of a state that may be gone, or a wrong clock.
func (r *Review) warnIfOutOfStep(chain, clock Seconds) {
	if slack := secondsIn(closeCall); clock.after(chain.plus(slack)) || chain.after(clock.plus(slack)) {
		r.warn(fmt.Sprintf("The node's newest block is from %s, and this machine's clock says %s. If the node lags, what was checked may no longer hold. "+
			"If the clock is wrong, so is a new deadline.", chain.Date(), clock.Date()))
	}
}

func secondsIn(span time.Duration) Seconds { return secondsOf(uint64(span / time.Second)) }

func (c *Client) clock() Seconds { return secondsOf(uint64(c.now().Unix())) }
