// Package rails says what a way of moving money must do.
package rails

// Rail takes money into escrow and pays it out.
type Rail struct {
	Intake
	Outlet
}
