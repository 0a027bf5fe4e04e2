package evm

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"
)

const callTimeout = 10 * time.Second

// Node is a JSON-RPC client whose errors never hold its URL, since that often holds a key.
type Node struct {
	client  *rpc.Client
	secrets *strings.Replacer
	// unproven is the id of the chain that the node must yet show that it serves, or 0.
	unproven atomic.Uint64
}

// Pin makes every request fail until the node has once shown that it serves that chain.
// So one that was down at the start, and comes up on another chain, decides no payment.
func (n *Node) Pin(chainID uint64) { n.unproven.Store(chainID) }

// NewNode makes no request.
func NewNode(rpcURL string) (*Node, error) {
	parsed, err := url.Parse(rpcURL)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return nil, errors.New("the RPC URL must start with http:// or https:// and name a host")
	}
	client, err := rpc.DialHTTP(rpcURL)
	if err != nil {
		return nil, errors.New("the RPC URL is not usable")
	}
	// A node may quote any part of the URL in its errors.
	pairs := []string{rpcURL, "[RPC URL]"}
	for _, part := range strings.FieldsFunc(rpcURL, func(r rune) bool { return strings.ContainsRune("/?&=:@#", r) }) {
		if len(part) >= 8 {
			pairs = append(pairs, part, "[RPC URL]")
		}
	}
	return &Node{client: client, secrets: strings.NewReplacer(pairs...)}, nil
}

// NodeError is a node's own refusal of a request. Any other error leaves open whether the request arrived.
type NodeError struct {
	Method, Message string
	Code            int
	Data            hexutil.Bytes // what a reverted call returned
}

func (e *NodeError) Error() string {
	return fmt.Sprintf("the node refused %s: %s", e.Method, e.Message)
}

// IsRevert reports whether a contract refused a call, and not the node itself.
func IsRevert(err error) bool {
	refused, ok := errors.AsType[*NodeError](err)
	return ok && (refused.Code == 3 || strings.Contains(refused.Message, "revert"))
}

// Ask makes one request. The result is decoded by encoding/json.
func (n *Node) Ask(ctx context.Context, result any, method string, args ...any) error {
	if pinned := n.unproven.Load(); pinned != 0 && method != "eth_chainId" {
		if err := n.CheckChain(ctx, pinned); err != nil {
			return err
		}
		n.unproven.Store(0)
	}
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := n.client.CallContext(limited, result, method, args...)
	var (
		refused  rpc.Error
		withData rpc.DataError
		status   rpc.HTTPError
	)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &refused):
		failure := &NodeError{Method: method, Code: refused.ErrorCode(), Message: fmt.Sprintf("%.300s", n.secrets.Replace(refused.Error()))}
		if errors.As(err, &withData) {
			text, _ := withData.ErrorData().(string)
			failure.Data, _ = hexutil.Decode(text)
		}
		return failure
	case errors.As(err, &status):
		return fmt.Errorf("the node answered %s with HTTP status %d", method, status.StatusCode)
	case limited.Err() != nil:
		return fmt.Errorf("the node did not answer %s within %s", method, callTimeout)
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("the node refused the connection")
	default:
		return fmt.Errorf("the node could not be reached, or its answer to %s could not be read", method)
	}
}

// CheckChain fails unless the node serves the chain with that id.
func (n *Node) CheckChain(ctx context.Context, want uint64) error {
	var id hexutil.Uint64
	if err := n.Ask(ctx, &id, "eth_chainId"); err != nil {
		return err
	}
	if uint64(id) != want {
		return fmt.Errorf("the node serves chain %d, not %d", uint64(id), want)
	}
	return nil
}
