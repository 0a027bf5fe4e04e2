// Pays 402s with the real client libraries. mppx has the options that the public Pact client gives it.
import { AsyncLocalStorage } from "node:async_hooks";
import { ExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { evm, Fetch, tempo } from "mppx/client";
import { createClient, custom, http } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { Chain } from "viem/tempo";
import { serve } from "./serve.mjs";

const usdce = "0x20C000000000000000000000b9537d11c60E8b50";
const credentialHeaders = ["authorization", "payment-signature"];

// Each order runs on a clock of its own.
const clockSkew = new AsyncLocalStorage();
const trueNow = Date.now;
Date.now = () => trueNow() + (clockSkew.getStore() ?? 0);

// anvil prices a Tempo transaction's `calls` as a contract creation, so the one call is shown to it as a plain one.
function anvilTempo(url) {
  const node = http(url)({});
  return custom({
    request({ method, params }) {
      const [call] = params?.[0]?.calls ?? [];
      return node.request({ method, params: call ? [{ ...params[0], to: call.to, data: call.data }] : params });
    },
  });
}

const mppx = (fetch, method) =>
  Fetch.from({ fetch, methods: [method], maxPaymentRetries: 1, acceptPaymentPolicy: "never" });

// The keys are the values of Library in payer.go.
const libraries = {
  "mppx-tempo": (fetch, account, { payTo, rpcUrl }) =>
    mppx(
      fetch,
      tempo.charge({
        account,
        clientId: "pact-agent",
        expectedChainId: 4217,
        expectedRecipients: [payTo],
        mode: "pull",
        getClient: () => createClient({ chain: Chain.mainnet.extend({ feeToken: usdce }), transport: anvilTempo(rpcUrl) }),
      }),
    ),
  "mppx-x402": (fetch, account, { maxAmount }) =>
    mppx(fetch, evm.charge({ account, currencies: [evm.assets.base.USDC], networks: [8453], maxAtomicAmount: maxAmount })),
  "x402-fetch": (fetch, account) => {
    const client = new x402Client().register("eip155:8453", new ExactEvmScheme(account));
    client.setSpendControls(false);
    return wrapFetchWithPayment(fetch, client);
  },
};

async function pay(order) {
  const exchanges = [];
  async function recordingFetch(input, init) {
    const request = new Request(input, { ...init, redirect: "error" });
    const credential = Object.fromEntries([...request.headers].filter(([name]) => credentialHeaders.includes(name)));
    if (order.signOnly && Object.keys(credential).length > 0) {
      exchanges.push({ credential });
      return new Response("{}");
    }
    const response = await fetch(request);
    const { status, headers } = response;
    exchanges.push({ credential, status, headers: Object.fromEntries(headers), body: await response.clone().text() });
    return response;
  }
  const payingFetch = libraries[order.library](recordingFetch, privateKeyToAccount(order.key), order);
  await payingFetch(order.url, { method: "POST", headers: { "content-type": "application/json" }, body: order.body });
  return exchanges;
}

serve({ "/pay": (order) => clockSkew.run(order.clockSkewMs ?? 0, pay, order) });
