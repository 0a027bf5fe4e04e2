package wire

// ActionChangeAddress asks the operator for another payout address. Its call is a Binding.
const ActionChangeAddress Action = "rails.changeAddress"

// AddressChange is where a party is paid on a rail, and where it has asked to be paid instead.
type AddressChange struct {
	Binding
	Requested Address `json:"requested,omitzero"` // until the operator approves it
}
