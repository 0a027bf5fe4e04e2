// SPDX-License-Identifier: MIT
pragma solidity ^0.8.26;

/// The EIP-712 domain of the calling contract, at version 1.
function domainSeparator(string memory name, address verifier) view returns (bytes32) {
    bytes32 domainType = keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)");
    return keccak256(abi.encode(domainType, keccak256(bytes(name)), keccak256("1"), block.chainid, verifier));
}

function typedDigest(bytes32 domain, bytes memory message) pure returns (bytes32) {
    return keccak256(bytes.concat(hex"1901", domain, keccak256(message)));
}

/// Stands in for PACT on Arbitrum One.
contract ArbitrumToken {
    string public constant name = "PACT";
    string public constant symbol = "PACT";
    uint8 public constant decimals = 18;
    uint256 public constant totalSupply = 1e27;
    bytes32 public constant PERMIT_TYPEHASH =
        keccak256("Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)");
    bytes32 public immutable DOMAIN_SEPARATOR = domainSeparator(name, address(this));

    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;
    mapping(address => uint256) public nonces;

    event Transfer(address indexed from, address indexed to, uint256 value);
    event Approval(address indexed owner, address indexed spender, uint256 value);

    constructor() {
        balanceOf[msg.sender] = totalSupply;
        emit Transfer(address(0), msg.sender, totalSupply);
    }

    function transfer(address to, uint256 value) external returns (bool) {
        return move(msg.sender, to, value);
    }

    function approve(address spender, uint256 value) external returns (bool) {
        allow(msg.sender, spender, value);
        return true;
    }

    function transferFrom(address from, address to, uint256 value) external returns (bool) {
        uint256 allowed = allowance[from][msg.sender];
        require(value <= allowed, "PACT: allowance exceeded");
        if (allowed < type(uint256).max) allowance[from][msg.sender] = allowed - value;
        return move(from, to, value);
    }

    function permit(address owner, address spender, uint256 value, uint256 deadline, uint8 v, bytes32 r, bytes32 s) external {
        require(block.timestamp <= deadline, "PACT: permit expired");
        bytes memory message = abi.encode(PERMIT_TYPEHASH, owner, spender, value, nonces[owner]++, deadline);
        address signer = ecrecover(typedDigest(DOMAIN_SEPARATOR, message), v, r, s);
        require(signer == owner && signer != address(0), "PACT: invalid signature");
        allow(owner, spender, value);
    }

    function allow(address owner, address spender, uint256 value) private {
        allowance[owner][spender] = value;
        emit Approval(owner, spender, value);
    }

    function move(address from, address to, uint256 value) private returns (bool) {
        require(to != address(0), "PACT: transfer to zero address");
        require(value <= balanceOf[from], "PACT: insufficient balance");
        balanceOf[from] -= value;
        balanceOf[to] += value;
        emit Transfer(from, to, value);
        return true;
    }
}
