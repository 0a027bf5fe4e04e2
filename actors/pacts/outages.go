package pacts

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

const (
	// BeatEvery is how often Beat must be called. After a crash, this much service may count as down.
	BeatEvery = 10 * time.Second
	// steadyAfter is how long the server must serve before the next gap counts as a new one.
	steadyAfter = engine.OutageAfter
	maxOutages  = 32
)

// pulse is the stored heartbeat, as this process last wrote it.
type pulse struct {
	begun   atomic.Bool
	mutex   sync.Mutex
	last    persistence.Heartbeat
	savedAt time.Time // zero at the start, and after a write that failed
}

// broken reports whether the server has been out of service since the last heartbeat: it was not running,
// could not write, or was frozen. The time is monotonic, since a step of the clock is no outage.
func (p *pulse) broken() bool { return time.Since(p.savedAt) > engine.OutageAfter.Duration() }

// Beat stores that the server is in service now, and the outage that this ends, if any.
func (r *Registry) Beat() error {
	r.pulse.mutex.Lock()
	defer r.pulse.mutex.Unlock()
	return r.beat(nil)
}

// EndOutage stores that a rail has been out of service from a time until now. Parties must send again what a restore
// has lost, so each deadline gets the full grace, as after a relapse.
// Call it before the rail's pacts take inputs again; it may be repeated.
func (r *Registry) EndOutage(rail wire.Rail, from wire.Millis) error {
	r.pulse.mutex.Lock()
	defer r.pulse.mutex.Unlock()
	return r.beat(&persistence.Outage{Rail: rail, Outage: engine.Outage{From: from, Relapsed: true}})
}

// outagesOf returns the outages that may move the pact's deadline, and the time for its step. It stores one
// that has just ended first, so no deadline that fell in it can pass, whichever input reaches the pact first.
func (r *Registry) outagesOf(pact *engine.Pact) (outages []engine.Outage, now wire.Millis, _ error) {
	if now = r.clock(); pact == nil || !pact.Rail.Live() {
		return nil, now, nil
	}
	// No live pact moves on before the first heartbeat, without which a crash would look like a new store.
	if name, at := pact.Deadline(); name == "" || at > max(now, pact.Memory.LastAt) && r.pulse.begun.Load() {
		return nil, now, nil
	}
	r.pulse.mutex.Lock()
	defer r.pulse.mutex.Unlock()
	if r.pulse.broken() {
		if err := r.beat(nil); err != nil {
			return nil, now, err
		}
	}
	for _, outage := range r.pulse.last.Outages {
		if outage.Rail == "" || outage.Rail == pact.Rail {
			outages = append(outages, outage.Outage)
		}
	}
	return outages, r.clock(), nil
}

func (r *Registry) beat(ofRail *persistence.Outage) (err error) {
	p, now, began := &r.pulse, r.clock(), time.Now()
	broken, next := p.broken(), p.last
	p.savedAt = time.Time{}
	if next.At == 0 {
		if next, err = r.store.Heartbeat(); err != nil {
			return err
		}
	}
	next.Outages = r.stillNeeded(next.Outages, now)
	if broken {
		noteGap(&next, now)
	}
	if ofRail != nil {
		addOutage(&next, *ofRail, now)
	}
	next.At = now
	if err := r.store.SaveHeartbeat(next); err != nil {
		return err
	}
	if broken && next.Down > engine.OutageAfter {
		r.supervisor.Log.Warn("the server was out of service; live deadlines that fell in that time move", "for", next.Down.Duration())
	}
	p.last, p.savedAt = next, began
	p.begun.Store(true)
	return nil
}

// noteGap counts the time since the heartbeat as down. Gaps with no steady spell between them add up.
func noteGap(beat *persistence.Heartbeat, now wire.Millis) {
	relapsed := beat.ShakySince != 0 && beat.At-beat.UpSince < steadyAfter
	if !relapsed {
		beat.ShakySince, beat.Down = beat.At, 0
	}
	beat.UpSince = now
	if beat.At == 0 { // a new store
		return
	}
	if beat.Down += max(0, now-beat.At); beat.Down > engine.OutageAfter {
		addOutage(beat, persistence.Outage{Outage: engine.Outage{From: beat.ShakySince, Relapsed: relapsed}}, now)
	}
}

// addOutage ends an outage now. It began when the first of those that it overlaps did.
func addOutage(beat *persistence.Heartbeat, outage persistence.Outage, now wire.Millis) {
	outage.To = now
	var kept []persistence.Outage
	for _, old := range beat.Outages {
		overlaps := old.To >= outage.From
		if overlaps && (old.Rail == "" || old.Rail == outage.Rail) {
			outage.From = min(outage.From, old.From)
		}
		if !overlaps || old.Rail != outage.Rail {
			kept = append(kept, old)
		}
	}
	if len(kept) == maxOutages { // the two oldest become one, which can only give more time
		kept[1].From, kept[1].Rail = min(kept[0].From, kept[1].From), ""
		kept = kept[1:]
	}
	beat.Outages = append(kept, outage)
}

// stillNeeded returns a copy of outages without those whose grace every deadline has left behind.
func (r *Registry) stillNeeded(outages []persistence.Outage, now wire.Millis) []persistence.Outage {
	outages = slices.Clone(outages)
	for i := range outages {
		outages[i].To = min(outages[i].To, now) // the clock may have been set back
	}
	return slices.DeleteFunc(outages, func(outage persistence.Outage) bool {
		reach := outage.To + engine.MaxGrace
		if reach >= now {
			return false
		}
		waiting, err := r.store.Due(engine.QueueDeadlines, persistence.Ticket{}, reach, 1)
		return err == nil && len(waiting) == 0
	})
}
