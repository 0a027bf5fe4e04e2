package access

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"math/big"

	"pact/engine/access"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

const maxCodesInFlight = 16

var (
	errNoMail = &refusal.Error{
		Code: refusal.Unavailable, Retry: refusal.No,
		Message: "this server sends no mail; ask its operator to allow your party id",
	}
	errMailFailed = refusal.New(refusal.Unavailable, "the server could not mail the code; check the address, or try again later")
	errMailBusy   = refusal.New(refusal.Overloaded, "too many codes are being mailed; send the same bytes again later")
)

// Request mails a code, which replaces the party's earlier one. mayMail has the last word before each mail.
func (a *Access) Request(call *wire.SignedCall, mayMail func(access.Email) error) (access.Requested, error) {
	email, useCase, err := access.ParseRequest(call)
	if err != nil || a.Mode == access.Open {
		return access.Requested{OK: true, Status: access.Allowed}, err
	}
	// Copies of a call that come while its mail is under way share that mail.
	_, err, _ = a.requests.Do(call.Digest().String(), func() (any, error) {
		if outcome, err := a.recall(call); err != nil || outcome != "" {
			return nil, err
		}
		if a.Mail == nil {
			return nil, errNoMail
		}
		if err := mayMail(email); err != nil {
			return nil, err
		}
		// Stored only once it is mailed, so that a failure leaves the earlier code alive.
		code, err := a.mailCode(call.Signer, email)
		if err != nil {
			return nil, err
		}
		return a.once(call, func(change *persistence.AccessChange) error {
			member, err := a.Store.Member(call.Signer)
			member.Code = access.Code{Hash: a.hash(call.Signer, code), Email: email, UseCase: useCase, ExpiresAt: a.Clock() + access.CodeLife}
			change.Members = []access.Member{member}
			return err
		})
	})
	return access.Requested{OK: true}, err
}

func (a *Access) mailCode(party wire.PartyID, email access.Email) (string, error) {
	select {
	case a.mailing <- struct{}{}:
		defer func() { <-a.mailing }()
	default:
		return "", errMailBusy
	}
	number, err := rand.Int(rand.Reader, big.NewInt(1_000_000))
	if err != nil {
		return "", err
	}
	code := fmt.Sprintf("%06d", number)
	if !a.send("code", party, email, codeSubject, fmt.Sprintf(codeBody, code, a.PublicURL, party)) {
		return "", errMailFailed
	}
	return code, nil
}

func (a *Access) hash(party wire.PartyID, code string) wire.Digest {
	mac := hmac.New(sha256.New, a.CodeSecret[:])
	mac.Write([]byte(code + string(party)))
	return wire.Digest(mac.Sum(nil))
}

// Verify takes a guess at the party's code. A repeat of the right one answers with the party's present status.
func (a *Access) Verify(call *wire.SignedCall) (access.Verified, error) {
	code, err := access.ParseVerify(call)
	if err != nil || a.Mode == access.Open {
		return access.Verified{Status: access.Allowed}, err
	}
	outcome, err := a.once(call, func(change *persistence.AccessChange) error {
		member, err := a.Store.Member(call.Signer)
		if err != nil {
			return err
		}
		right, err := member.Guess(a.hash(call.Signer, code), a.Clock())
		if right {
			err = a.allowByRule(&member)
		} else {
			change.Outcome = persistence.AccessWrongGuess
		}
		change.Members = []access.Member{member}
		return err
	})
	if err != nil {
		return access.Verified{}, err
	}
	if outcome == persistence.AccessWrongGuess {
		return access.Verified{}, access.ErrWrongCode
	}
	status, err := a.Status(call.Signer)
	return access.Verified{Status: status}, err
}

func (a *Access) allowByRule(member *access.Member) error {
	approved, err := a.approved(member.Email)
	if approved && member.AwaitsRule() {
		member.Allow(a.Clock())
	}
	return err
}
