package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
	"pact/httpd/httpdtest"
)

func TestTheBuyerPaysForGoodWork(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), httpdtest.Start(t).URL, strings.ToUpper, &out))
	assert.Regexp(t, `^received "HELLO, WORLD"\npaid 0\.11 USDC to \S+\npaid 0\.01 USDC to \S+\n$`, out.String())
}

func TestTheBuyerObjectsToBadWork(t *testing.T) {
	var out strings.Builder
	server := httpdtest.Start(t).URL
	require.NoError(t, run(t.Context(), server, strings.ToLower, &out))

	disputed, err := client.New(server, wire.Key{}).List(t.Context(), client.Filter{State: engine.Disputed})
	require.NoError(t, err)
	require.Len(t, disputed.Pacts, 1)
	assert.Equal(t, "received \"hello, world\"\nobjected in "+disputed.Pacts[0].ID.String()+"\n", out.String())
}
