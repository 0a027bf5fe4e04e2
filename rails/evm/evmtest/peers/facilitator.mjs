// The reference x402 facilitator for Base, on the node at RPC_URL, paying gas with KEY.
import { x402Facilitator } from "@x402/core/facilitator";
import { toFacilitatorEvmSigner } from "@x402/evm";
import { ExactEvmScheme } from "@x402/evm/exact/facilitator";
import { createWalletClient, http, nonceManager, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { base } from "viem/chains";
import { serve } from "./serve.mjs";

const account = privateKeyToAccount(process.env.KEY, { nonceManager });
const wallet = createWalletClient({
  account,
  chain: base,
  transport: http(process.env.RPC_URL),
  pollingInterval: 50,
}).extend(publicActions);
const signer = toFacilitatorEvmSigner({ ...wallet, address: account.address });
const facilitator = new x402Facilitator().register("eip155:8453", new ExactEvmScheme(signer));

const settle = (request) => facilitator.settle(request.paymentPayload, request.paymentRequirements);
const failure = (request) => ({
  success: false,
  errorReason: "unexpected_settle_error",
  transaction: "",
  network: request.paymentRequirements.network,
});

// The keys are the values of Conduct in facilitator.go.
const conducts = {
  honest: settle,
  fail: failure,
  "settle-and-fail": (request) => settle(request).then(() => failure(request)),
  "settle-and-hang": (request) => settle(request).then(() => new Promise(() => {})),
  "claim-success": (request) => ({
    success: true,
    transaction: `0x${"ab".repeat(32)}`,
    network: request.paymentRequirements.network,
    payer: request.paymentPayload.payload.authorization.from,
  }),
};
let conduct = "honest";
const received = [];

serve({
  "/supported": () => facilitator.getSupported(),
  "/verify": (request) => facilitator.verify(request.paymentPayload, request.paymentRequirements),
  "/settle": (request) => {
    received.push(request);
    return conducts[conduct](request);
  },
  "/test/conduct": (name) => void (conduct = name),
  "/test/settles": () => received.length,
  "/test/settle-last": () => settle(received.at(-1)),
});
