package httpd

import (
	"pact/engine/wire"
	"pact/httpd/api"
	"pact/httpd/explorer"
	"pact/rails/evm"
	"pact/rails/evm/sender"
)

func newExplorer(handlers *api.API, senders map[wire.Rail]*sender.Sender) *explorer.Explorer {
	networks := map[wire.Rail]evm.Network{}
	for name, outlet := range senders {
		networks[name] = outlet.Chain.Network
	}
	return &explorer.Explorer{
		Store: handlers.Store, Market: handlers.Market, Rails: handlers.Funding.Rails, Networks: networks, Clock: handlers.Clock,
	}
}
