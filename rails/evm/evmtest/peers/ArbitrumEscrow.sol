// SPDX-License-Identifier: MIT
pragma solidity ^0.8.26;

import {ArbitrumToken} from "./ArbitrumToken.sol";

/// Stands in for PactEscrowV2 on Arbitrum One. The order and the texts of its checks are that contract's.
contract ArbitrumEscrow {
    enum Status { Active, WorkSubmitted, Disputed, Complete, Refunded }

    struct Record {
        address creator;
        address recipient;
        address arbitrator;
        uint256 amount;
        uint256 arbitratorFee;
        uint256 deadline;
        uint256 disputeWindow;
        uint256 arbitrationWindow;
        uint256 workSubmittedAt;
        uint256 disputeRaisedAt;
        bytes32 workHash;
        Status status;
    }

    uint256 public constant MIN_DISPUTE_WINDOW = 1 hours;
    uint256 public constant MIN_ARBITRATION_WINDOW = 1 days;
    ArbitrumToken public immutable pactToken;

    uint256 public nextPactId;
    mapping(uint256 => Record) public pacts;

    event PactCreated(
        uint256 indexed pactId, address indexed creator, address indexed recipient, address arbitrator,
        uint256 amount, uint256 arbitratorFee, uint256 deadline, uint256 disputeWindow, uint256 arbitrationWindow
    );
    event WorkSubmitted(uint256 indexed pactId, address indexed recipient, bytes32 workHash);
    event PactApproved(uint256 indexed pactId, address indexed creator);
    event PactDisputed(uint256 indexed pactId, address indexed creator);
    event ArbitrationRuled(uint256 indexed pactId, address indexed arbitrator, bool favorRecipient);
    event ArbitrationFinalized(uint256 indexed pactId);
    event PactReleased(uint256 indexed pactId, address indexed recipient, uint256 amount);
    event PactRefunded(uint256 indexed pactId, address indexed creator, uint256 amount);

    constructor(ArbitrumToken token) {
        check(address(token) != address(0), "zero token address");
        pactToken = token;
    }

    function create(
        address recipient, address arbitrator, uint256 amount, uint256 arbitratorFee,
        uint256 deadline, uint256 disputeWindow, uint256 arbitrationWindow
    ) external returns (uint256 pactId) {
        check(recipient != address(0), "zero recipient");
        check(recipient != msg.sender, "creator cannot be recipient");
        check(amount > 0, "zero amount");
        check(deadline > block.timestamp, "deadline in past");
        check(disputeWindow >= MIN_DISPUTE_WINDOW, "dispute window too short");
        if (arbitrator == address(0)) {
            check(arbitratorFee == 0, "fee without arbitrator");
        } else {
            check(arbitrator != msg.sender, "arbitrator cannot be creator");
            check(arbitrator != recipient, "arbitrator cannot be recipient");
            check(arbitratorFee <= amount / 2, "fee too high (max 50%)");
            check(arbitrationWindow >= MIN_ARBITRATION_WINDOW, "arbitration window too short");
        }
        pactId = nextPactId++;
        Record storage p = pacts[pactId];
        (p.creator, p.recipient, p.arbitrator) = (msg.sender, recipient, arbitrator);
        (p.amount, p.arbitratorFee) = (amount, arbitratorFee);
        (p.deadline, p.disputeWindow, p.arbitrationWindow) = (deadline, disputeWindow, arbitrationWindow);
        check(pactToken.transferFrom(msg.sender, address(this), amount), "transfer failed");
        announce(pactId, p);
    }

    function submitWork(uint256 pactId, bytes32 workHash) external {
        Record storage p = inStatus(pactId, Status.Active, "not active");
        check(msg.sender == p.recipient, "not recipient");
        check(block.timestamp <= p.deadline, "deadline passed");
        (p.status, p.workHash, p.workSubmittedAt) = (Status.WorkSubmitted, workHash, block.timestamp);
        emit WorkSubmitted(pactId, msg.sender, workHash);
    }

    function approve(uint256 pactId) external {
        Record storage p = inStatus(pactId, Status.WorkSubmitted, "not in WorkSubmitted");
        check(msg.sender == p.creator, "not creator");
        end(p, Status.Complete, p.amount, "release failed");
        emit PactApproved(pactId, msg.sender);
        emit PactReleased(pactId, p.recipient, p.amount);
    }

    function dispute(uint256 pactId) external {
        Record storage p = inStatus(pactId, Status.WorkSubmitted, "not in WorkSubmitted");
        check(msg.sender == p.creator, "not creator");
        check(p.arbitrator != address(0), "no arbitrator set");
        check(!isReleaseable(pactId), "dispute window has closed");
        (p.status, p.disputeRaisedAt) = (Status.Disputed, block.timestamp);
        emit PactDisputed(pactId, msg.sender);
    }

    function release(uint256 pactId) external {
        Record storage p = inStatus(pactId, Status.WorkSubmitted, "not in WorkSubmitted");
        check(isReleaseable(pactId), "dispute window still open");
        end(p, Status.Complete, p.amount, "release failed");
        emit PactReleased(pactId, p.recipient, p.amount);
    }

    function rule(uint256 pactId, bool favorRecipient) external {
        Record storage p = inStatus(pactId, Status.Disputed, "not disputed");
        check(msg.sender == p.arbitrator, "not arbitrator");
        check(!isArbitrationTimedOut(pactId), "arbitration window closed");
        if (p.arbitratorFee > 0) check(pactToken.transfer(msg.sender, p.arbitratorFee), "fee transfer failed");
        uint256 rest = p.amount - p.arbitratorFee;
        if (favorRecipient) end(p, Status.Complete, rest, "recipient release failed");
        else end(p, Status.Refunded, rest, "creator refund failed");
        emit ArbitrationRuled(pactId, msg.sender, favorRecipient);
        if (favorRecipient) emit PactReleased(pactId, p.recipient, rest);
        else emit PactRefunded(pactId, p.creator, rest);
    }

    function finalizeArbitration(uint256 pactId) external {
        Record storage p = inStatus(pactId, Status.Disputed, "not disputed");
        check(isArbitrationTimedOut(pactId), "arbitration window still open");
        end(p, Status.Complete, p.amount, "release failed");
        emit ArbitrationFinalized(pactId);
        emit PactReleased(pactId, p.recipient, p.amount);
    }

    function reclaim(uint256 pactId) external {
        Record storage p = inStatus(pactId, Status.Active, "work already submitted");
        check(msg.sender == p.creator, "not creator");
        check(block.timestamp > p.deadline, "deadline not passed");
        end(p, Status.Refunded, p.amount, "refund failed");
        emit PactRefunded(pactId, msg.sender, p.amount);
    }

    function getPact(uint256 pactId) external view returns (Record memory) {
        return pacts[pactId];
    }

    function isReleaseable(uint256 pactId) public view returns (bool) {
        Record storage p = pacts[pactId];
        return p.status == Status.WorkSubmitted && block.timestamp > p.workSubmittedAt + p.disputeWindow;
    }

    function isArbitrationTimedOut(uint256 pactId) public view returns (bool) {
        Record storage p = pacts[pactId];
        return p.status == Status.Disputed && block.timestamp > p.disputeRaisedAt + p.arbitrationWindow;
    }

    function inStatus(uint256 pactId, Status status, string memory reason) private view returns (Record storage p) {
        p = pacts[pactId];
        check(p.status == status, reason);
    }

    function end(Record storage p, Status status, uint256 payout, string memory reason) private {
        p.status = status;
        check(pactToken.transfer(status == Status.Complete ? p.recipient : p.creator, payout), reason);
    }

    // Apart from create, whose stack has no room for nine more words.
    function announce(uint256 pactId, Record memory p) private {
        emit PactCreated(
            pactId, p.creator, p.recipient, p.arbitrator, p.amount, p.arbitratorFee, p.deadline, p.disputeWindow, p.arbitrationWindow
        );
    }

    function check(bool holds, string memory reason) private pure {
        if (!holds) revert(string.concat("EscrowV2: ", reason));
    }
}
