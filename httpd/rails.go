package httpd

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/url"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"pact/actors/reconciler"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/httpd/admin"
	"pact/persistence"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/evm/sender"
	"pact/rails/mock"
	"pact/rails/mpp"
	"pact/rails/x402"
)

// firstLookTimeout is how long a silent node holds the start up. Its rail goes on trying afterwards.
const firstLookTimeout = 3 * time.Second

// startRails returns the enabled rails, and the senders of those that are live.
func (s *Server) startRails(store persistence.Store) (map[wire.Rail]rails.Rail, map[wire.Rail]*sender.Sender, error) {
	// All are checked before any starts, since a sender takes up its work at once.
	for _, name := range LiveRails {
		if err := s.settings.keepEscrow(store, name); err != nil {
			return nil, nil, err
		}
	}
	enabled, senders := map[wire.Rail]rails.Rail{}, map[wire.Rail]*sender.Sender{}
	for _, name := range s.settings.Rails {
		if !name.Live() {
			enabled[name] = mock.New()
			continue
		}
		outlet, err := s.startSender(store, name)
		if err != nil {
			return nil, nil, err
		}
		s.onStop(outlet.Stop)
		intake, err := s.settings.intake(outlet)
		if err != nil {
			return nil, nil, err
		}
		enabled[name], senders[name] = rails.Rail{Intake: intake, Outlet: outlet}, outlet
	}
	return enabled, senders, nil
}

func (s *Server) startSender(store persistence.Store, name wire.Rail) (*sender.Sender, error) {
	settings, own := &s.settings, s.settings.Rail(name)
	escrow, err := settings.Escrow(name)
	if err != nil {
		return nil, err
	}
	node, err := evm.NewNode(own.RPCURL)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", RailSetting(name, "RPC_URL"), err)
	}
	node.Pin(escrow.ChainID)
	log := settings.Log.With("rail", name)
	firstLook, cancel := context.WithTimeout(context.Background(), firstLookTimeout)
	defer cancel()
	outlet, err := sender.Start(firstLook, sender.Config{
		Chain: &evm.Chain{Node: node, Network: escrow.Network}, Key: own.Key.PrivateKey, Store: store,
		Fees: settings.Fees(name), Clock: settings.Clock, Log: settings.Log,
	})
	if err != nil {
		return nil, fmt.Errorf("the %s rail: %w; check %s and %s", name, err, RailSetting(name, "RPC_URL"), RailSetting(name, "NETWORK"))
	}
	log.Info("a live rail is on", "network", escrow.Name, "chainId", escrow.ChainID, "token", escrow.Token, "escrow", escrow.EscrowAccount())
	if store.Held(name) != nil {
		log.Error("the rail is held, since this data folder was restored: it takes no calls and pays nothing; run `pact reconcile`")
	}
	return outlet, nil
}

func (s *Settings) intake(outlet *sender.Sender) (rails.Intake, error) {
	chain, account := outlet.Chain, crypto.PubkeyToAddress(outlet.Key.PublicKey)
	if chain.Rail == wire.MPP {
		public, err := url.Parse(s.PublicURL)
		if err != nil {
			return nil, err
		}
		secret := wire.Sum(append([]byte("mpp challenges "), crypto.FromECDSA(outlet.Key)...))
		intake, err := mpp.New(mpp.Config{Chain: chain, Escrow: account, Realm: cmp.Or(s.Realm, public.Hostname()), Secret: secret[:], Clock: s.Clock})
		if err != nil {
			return nil, fmt.Errorf("PACT_MPP_REALM: %w", err)
		}
		return intake, nil
	}
	config := x402.Config{Chain: chain, Escrow: account, PublicURL: s.PublicURL, Clock: s.Clock, FacilitatorURL: s.FacilitatorURL}
	if s.FacilitatorURL == "" {
		config.Relay = outlet.Settle
	} else if s.FacilitatorToken != "" {
		config.FacilitatorAuth = "Bearer " + s.FacilitatorToken
	}
	return x402.New(config)
}

// keepEscrow refuses settings that would strand a rail's money, and otherwise records where new money will lie.
func (s *Settings) keepEscrow(store persistence.Store, name wire.Rail) error {
	var wanted persistence.Escrow
	on := slices.Contains(s.Rails, name)
	if on {
		escrow, err := s.Escrow(name)
		if err != nil {
			return err
		}
		wanted = persistence.Escrow{Account: escrow.EscrowAccount(), ChainID: escrow.ChainID, Token: evm.Spell(escrow.Token)}
	}
	kept, err := store.Escrow(name)
	if err != nil || kept == wanted {
		return err
	}
	attempts, err := pactsWithAttempts(store, name)
	if err != nil {
		return err
	}
	if held := store.Tally().Books[name].Liabilities(); held != (money.Total{}) || attempts > 0 {
		var fix string
		switch {
		case !on:
			fix = fmt.Sprintf("add %s to PACT_RAILS again", name)
		case kept.Account != wanted.Account:
			fix = fmt.Sprintf("set %s back to the key of %s", RailSetting(name, "SK"), kept.Account)
		case kept.ChainID != wanted.ChainID:
			fix = fmt.Sprintf("set %s and %s back to chain %d", RailSetting(name, "NETWORK"), RailSetting(name, "CHAIN_ID"), kept.ChainID)
		default:
			fix = fmt.Sprintf("set %s back to %s", RailSetting(name, "TOKEN"), kept.Token)
		}
		return fmt.Errorf("the %s rail holds %s units, and %d pacts have a payment under way; %s until all is paid out", name, held, attempts, fix)
	}
	if !on {
		return nil
	}
	return store.SetEscrow(name, wanted)
}

func pactsWithAttempts(store persistence.Store, name wire.Rail) (count int, _ error) {
	for ticket, err := range persistence.EachDue(store, engine.QueueAttempts, math.MaxInt64) {
		if err != nil {
			return 0, err
		}
		snapshot, err := store.Load(ticket.Pact)
		if err != nil {
			return 0, err
		}
		if snapshot.Pact.Rail == name {
			count++
		}
	}
	return count, nil
}

func (s *Server) openOffice(office *admin.Office) error {
	office.Reconcilers = map[wire.Rail]*reconciler.Reconciler{}
	for name, outlet := range office.Senders {
		office.Reconcilers[name] = &reconciler.Reconciler{
			Rail: name, Store: office.Store, Pacts: office.Pacts, Sender: outlet, Namer: office.Rails[name].Intake.(sender.PaymentNamer), Log: s.settings.Log,
		}
	}
	stop, err := office.Serve(s.settings.DataDir)
	if err == nil {
		s.stops = append(s.stops, stop)
	}
	return err
}
