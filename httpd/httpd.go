// Package httpd is the daemon. Start wires the store, the actors and the API together.
package httpd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"pact/actors/collector"
	"pact/actors/evaluator/judge"
	"pact/actors/funding"
	"pact/actors/keeper"
	"pact/actors/pacts"
	"pact/actors/payer"
	"pact/actors/supervise"
	"pact/actors/vault"
	"pact/engine"
	"pact/engine/wire"
	"pact/httpd/admin"
	"pact/httpd/api"
	"pact/httpd/signatures"
	"pact/persistence"
	"pact/persistence/badgerstore"
	"pact/rails"
	"pact/rails/mock"
)

// Version is set at build time.
var Version = "dev"

// stopGrace is how long a stop waits for the requests in hand.
const stopGrace = 10 * time.Second

// Server is a running Pact server.
type Server struct {
	URL string
	// Deaf closes if the server can accept no more connections.
	Deaf <-chan struct{}

	settings Settings
	metrics  *metrics.Set
	stops    []func() error // in the order of starting
	stopOnce sync.Once
	stopErr  error
}

// Start starts a server and returns once it takes requests.
func Start(settings Settings) (*Server, error) {
	if err := errors.Join(append(settings.CheckRails(), settings.check())...); err != nil {
		return nil, err
	}
	for _, name := range settings.Ignored {
		settings.Log.Warn("this variable is not a setting of the server, and has no effect", "name", name)
	}
	s := &Server{settings: settings, metrics: metrics.NewSet()}
	if err := s.start(); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	settings.Log.Info("listening", "url", s.URL, "version", Version, "data", settings.DataDir,
		"rails", settings.Rails, "evaluator", settings.EvaluatorKey.Party())
	return s, nil
}

// Stop answers the requests in hand, then stops each part before the parts that it uses.
func (s *Server) Stop() error {
	s.stopOnce.Do(func() {
		for _, stop := range slices.Backward(s.stops) {
			s.stopErr = errors.Join(s.stopErr, stop())
		}
	})
	return s.stopErr
}

func (s *Server) onStop(stop func()) {
	s.stops = append(s.stops, func() error { stop(); return nil })
}

func (s *Server) start() error {
	settings := &s.settings
	bench, err := settings.judge()
	if err != nil {
		return err
	}
	if err := checkRestored(settings.DataDir); err != nil {
		return err
	}
	store, err := badgerstore.Open(storeDir(settings.DataDir), settings.Log, s.metrics)
	if err != nil {
		return err
	}
	s.stops = append(s.stops, store.Close)
	if store.HalfRebuilt() {
		return errors.New("a rebuild of this data folder was cut off; run `pact rebuild` again")
	}
	evaluatorKeys, err := settings.evaluatorKeys(store.Tally())
	if err != nil {
		return err
	}
	blobStore, err := s.startBlobs(store)
	if err != nil {
		return err
	}
	disks, err := s.watchDisks(store)
	if err != nil {
		return err
	}
	listener, err := s.listen()
	if err != nil {
		return err
	}
	s.onStop(func() { _ = listener.Close() }) // closed already, if serving began
	if address, ok := listener.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() && settings.PublicURL == "" {
		settings.Log.Warn("set PACT_PUBLIC_URL: without it, /agents.md and /install name an address that no other machine can reach")
	}
	settings.PublicURL = cmp.Or(strings.TrimRight(settings.PublicURL, "/"), s.URL)
	enabled, senders, err := s.startRails(store)
	if err != nil {
		return err
	}
	system, err := supervise.NewSystem(settings.Log, s.metrics)
	if err != nil {
		return err
	}
	registry := pacts.NewRegistry(system, store, settings.Clock)
	s.onStop(registry.Stop)
	checker := signatures.Start()
	s.onStop(checker.Stop)
	registerTally(s.metrics, store, settings)

	handlers := &api.API{
		Pacts: registry, Store: store, Disks: disks, Signatures: checker, Policy: settings.policy(store.Salt(), bench, enabled),
		Funding: &funding.Desk{Pacts: registry, Store: store, Rails: enabled, Clock: settings.Clock, Log: settings.Log},
		Vault: &vault.Vault{
			Pacts: registry, Store: store, Blobs: blobStore, Verify: checker.Verify, Clock: settings.Clock,
			LinkSecret:   wire.Sum([]byte("download links " + settings.EvaluatorKey.Seed())),
			MaxBlobBytes: settings.MaxBlobBytes, MockBlobBudget: settings.MockBlobBudget,
		},
		EvaluatorKeys: evaluatorKeys, Clock: settings.Clock, Log: settings.Log,
		Metrics: s.metrics, MetricsToken: settings.MetricsToken, Version: Version,
	}
	s.metrics.RegisterMetricsWriter(handlers.WriteRailMetrics)
	// These come before the actors that drive pacts, so that they hear of every change.
	for _, start := range []func(*supervise.System, *api.API) error{s.startMarket, s.startStream, s.startAccess} {
		if err := start(system, handlers); err != nil {
			return err
		}
	}
	if err := s.prepareOnboarding(handlers); err != nil {
		return err
	}
	if err := s.prepareEvaluator(system, handlers, bench); err != nil {
		return err
	}
	payers := s.startDrivers(system, store, registry, enabled)
	handlers.Funding.Bound = func(binding persistence.Binding) { payers[binding.Rail].Bound(binding) }
	s.onStop(handlers.Evaluator.Start())
	s.onStop(vault.Retention{Store: store, Blobs: blobStore, Clock: settings.Clock}.Start(system).Stop)
	if err := s.openOffice(&admin.Office{Export: s.export(store, blobStore), Desk: handlers.Funding, Evaluator: handlers.Evaluator, Payers: payers, Senders: senders}); err != nil {
		return err
	}
	handlers.Explorer = newExplorer(handlers, senders)
	s.serve(listener, handlers)
	return nil
}

// startDrivers starts the actors that move pacts on with no call from a client.
func (s *Server) startDrivers(system *supervise.System, store persistence.Store, registry *pacts.Registry, enabled map[wire.Rail]rails.Rail,
) map[wire.Rail]*payer.Payer {
	// Play money that was taken in is paid out, even if mock has since been switched off.
	payers := map[wire.Rail]*payer.Payer{wire.Mock: payer.New(system, wire.Mock, mock.New(), store, registry)}
	for name, rail := range enabled {
		if name.Live() {
			payers[name] = payer.New(system, name, rail, store, registry)
		}
	}
	collector := collector.New(system, enabled, store, registry)
	collector.Start()
	s.onStop(collector.Stop)
	for _, p := range payers {
		p.Start()
		s.onStop(p.Stop)
	}
	s.onStop(keeper.Start(system, store, registry, s.settings.Clock).Stop)
	return payers
}

func (s *Server) serve(listener net.Listener, handlers *api.API) {
	var endPolls context.CancelFunc
	handlers.Running, endPolls = context.WithCancel(context.Background())
	server, served := handlers.Server(), make(chan struct{})
	s.Deaf = served
	go func() {
		defer close(served)
		if err := server.Serve(listener); err != nil {
			s.settings.Log.Error("the server can accept no more connections", "error", err)
		}
	}()
	s.onStop(func() {
		endPolls()
		grace, cancel := context.WithTimeout(context.Background(), stopGrace)
		defer cancel()
		if err := server.ShutdownWithContext(grace); err != nil {
			s.settings.Log.Warn("stopping with requests still open", "error", err)
		}
		_ = listener.Close() // closed already, unless Serve had not begun
		<-served
	})
}

func (s *Server) listen() (net.Listener, error) {
	var secure *tls.Config
	if s.settings.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(s.settings.TLSCert, s.settings.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("PACT_TLS_CERT and PACT_TLS_KEY: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	tcp, err := net.Listen("tcp", s.settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen HOST:PORT", err)
	}
	listener := api.Listener(tcp.(*net.TCPListener), s.settings.limits(), s.settings.Log)
	if secure != nil {
		s.URL = "https://" + listener.Addr().String()
		return tls.NewListener(listener, secure), nil
	}
	s.URL = "http://" + listener.Addr().String()
	return listener, nil
}

// evaluatorKeys returns the present and the retired keys, and fails if an open pact has pinned another.
func (s *Settings) evaluatorKeys(tally *engine.Tally) (map[wire.PartyID]wire.Key, error) {
	keys := map[wire.PartyID]wire.Key{s.EvaluatorKey.Party(): s.EvaluatorKey}
	for _, key := range s.RetiredKeys {
		keys[key.Party()] = key
	}
	for pinned, open := range tally.OpenByJudge {
		if _, held := keys[pinned]; !held && open > 0 {
			return nil, fmt.Errorf("%d open pacts pinned the evaluator key %s; add its seed to PACT_EVALUATOR_OLD_SKS", open, pinned)
		}
	}
	return keys, nil
}

func (s *Settings) policy(salt wire.Digest, bench judge.Judge, enabled map[wire.Rail]rails.Rail) *engine.Policy {
	policy := &engine.Policy{
		Salt: salt, Treasury: s.Treasury, EscrowAccounts: map[wire.Rail]wire.Address{},
		Evaluator: engine.Evaluator{
			Pubkey: s.EvaluatorKey.Party(), PromptVersion: bench.PromptVersion(), Model: bench.Model(),
			TimeoutMs: wire.Millis(s.EvaluatorTimeout.Milliseconds()), OnFailure: s.OnFailure,
		},
	}
	for name, rail := range enabled {
		policy.EscrowAccounts[name] = rail.EscrowAccount()
	}
	return policy
}
