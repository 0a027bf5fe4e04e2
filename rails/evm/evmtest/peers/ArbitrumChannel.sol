// SPDX-License-Identifier: MIT
pragma solidity ^0.8.26;

import {ArbitrumToken, domainSeparator, typedDigest} from "./ArbitrumToken.sol";

/// Stands in for PactPaymentChannel on Arbitrum One. The order and the texts of its checks are that
/// contract's, and so are its hazards: coopClose looks at neither the nonce nor the sender.
contract ArbitrumChannel {
    enum State { Open, Closing, Closed }

    struct Record {
        address agentA;
        address agentB;
        uint256 depositA;
        uint256 depositB;
        uint256 totalDeposit;
        uint256 nonce;
        uint256 balanceA;
        uint256 balanceB;
        uint256 closeTime;
        State state;
    }

    uint256 public constant CHALLENGE_PERIOD = 1 hours;
    bytes32 public constant UPDATE_TYPEHASH =
        keccak256("PaymentUpdate(uint256 channelId,uint256 nonce,uint256 balanceA,uint256 balanceB)");
    bytes32 public immutable DOMAIN_SEPARATOR = domainSeparator("PactPaymentChannel", address(this));
    ArbitrumToken public immutable pactToken;

    uint256 public nextChannelId;
    mapping(uint256 => Record) public channels;

    event ChannelOpened(uint256 indexed channelId, address indexed agentA, address indexed agentB, uint256 depositA);
    event ChannelFunded(uint256 indexed channelId, address indexed agentB, uint256 depositB);
    event ChannelCloseInitiated(uint256 indexed channelId, uint256 nonce, uint256 balanceA, uint256 balanceB, uint256 closeTime);
    event ChannelChallenged(uint256 indexed channelId, uint256 nonce, uint256 balanceA, uint256 balanceB);
    event ChannelSettled(uint256 indexed channelId, uint256 balanceA, uint256 balanceB);
    event ChannelCoopClosed(uint256 indexed channelId, uint256 balanceA, uint256 balanceB);

    constructor(ArbitrumToken token) {
        check(address(token) != address(0), "zero token");
        pactToken = token;
    }

    function open(address agentB, uint256 depositA) external returns (uint256 channelId) {
        check(agentB != address(0) && agentB != msg.sender, "invalid agentB");
        channelId = nextChannelId++;
        Record storage c = channels[channelId];
        (c.agentA, c.agentB, c.depositA, c.balanceA) = (msg.sender, agentB, depositA, depositA);
        collect(c, depositA);
        emit ChannelOpened(channelId, msg.sender, agentB, depositA);
    }

    function fund(uint256 channelId, uint256 depositB) external {
        Record storage c = inState(channelId, State.Open);
        check(msg.sender == c.agentB, "not agentB");
        check(c.depositB == 0, "already funded");
        (c.depositB, c.balanceB) = (depositB, depositB);
        collect(c, depositB);
        emit ChannelFunded(channelId, msg.sender, depositB);
    }

    function coopClose(uint256 channelId, uint256 balanceA, uint256 balanceB, uint256 nonce, bytes memory sigA, bytes memory sigB) external {
        Record storage c = inState(channelId, State.Open);
        adopt(channelId, balanceA, balanceB, nonce, sigA, sigB);
        payOut(c);
        emit ChannelCoopClosed(channelId, balanceA, balanceB);
    }

    function initiateClose(uint256 channelId, uint256 balanceA, uint256 balanceB, uint256 nonce, bytes memory sigA, bytes memory sigB) external {
        Record storage c = inState(channelId, State.Open);
        check(msg.sender == c.agentA || msg.sender == c.agentB, "not participant");
        adopt(channelId, balanceA, balanceB, nonce, sigA, sigB);
        (c.state, c.closeTime) = (State.Closing, block.timestamp + CHALLENGE_PERIOD);
        emit ChannelCloseInitiated(channelId, nonce, balanceA, balanceB, c.closeTime);
    }

    function challenge(uint256 channelId, uint256 balanceA, uint256 balanceB, uint256 nonce, bytes memory sigA, bytes memory sigB) external {
        Record storage c = inState(channelId, State.Closing);
        check(!isSettleable(channelId), "challenge period over");
        check(nonce > c.nonce, "nonce not higher");
        adopt(channelId, balanceA, balanceB, nonce, sigA, sigB);
        c.closeTime = block.timestamp + CHALLENGE_PERIOD;
        emit ChannelChallenged(channelId, nonce, balanceA, balanceB);
    }

    function settle(uint256 channelId) external {
        Record storage c = inState(channelId, State.Closing);
        check(isSettleable(channelId), "challenge period active");
        payOut(c);
        emit ChannelSettled(channelId, c.balanceA, c.balanceB);
    }

    function getChannel(uint256 channelId)
        external view returns (address, address, uint256, uint256, uint256, uint256, uint256, uint256, State)
    {
        Record storage c = channels[channelId];
        return (c.agentA, c.agentB, c.depositA, c.depositB, c.nonce, c.balanceA, c.balanceB, c.closeTime, c.state);
    }

    function isSettleable(uint256 channelId) public view returns (bool) {
        Record storage c = channels[channelId];
        return c.state == State.Closing && block.timestamp >= c.closeTime;
    }

    function inState(uint256 channelId, State state) private view returns (Record storage c) {
        c = channels[channelId];
        check(c.state == state, state == State.Open ? "not open" : "not closing");
    }

    function collect(Record storage c, uint256 deposit) private {
        check(deposit > 0, "zero deposit");
        c.totalDeposit += deposit;
        check(pactToken.transferFrom(msg.sender, address(this), deposit), "deposit failed");
    }

    function adopt(uint256 channelId, uint256 balanceA, uint256 balanceB, uint256 nonce, bytes memory sigA, bytes memory sigB) private {
        Record storage c = channels[channelId];
        check(balanceA + balanceB == c.totalDeposit, "balance mismatch");
        bytes32 digest = typedDigest(DOMAIN_SEPARATOR, abi.encode(UPDATE_TYPEHASH, channelId, nonce, balanceA, balanceB));
        check(signerOf(digest, sigA) == c.agentA, "invalid sigA");
        check(signerOf(digest, sigB) == c.agentB, "invalid sigB");
        (c.nonce, c.balanceA, c.balanceB) = (nonce, balanceA, balanceB);
    }

    function payOut(Record storage c) private {
        c.state = State.Closed;
        if (c.balanceA > 0) check(pactToken.transfer(c.agentA, c.balanceA), "transfer A failed");
        if (c.balanceB > 0) check(pactToken.transfer(c.agentB, c.balanceB), "transfer B failed");
    }

    function signerOf(bytes32 digest, bytes memory signature) private pure returns (address signer) {
        check(signature.length == 65, "invalid sig length");
        (bytes32 r, bytes32 s) = abi.decode(signature, (bytes32, bytes32));
        uint8 v = uint8(signature[64]);
        signer = ecrecover(digest, v < 27 ? v + 27 : v, r, s);
        check(signer != address(0), "invalid signature");
    }

    function check(bool holds, string memory reason) private pure {
        if (!holds) revert(string.concat("Channel: ", reason));
    }
}
