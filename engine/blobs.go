package engine

import (
	"cmp"
	"slices"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// Blob is a file that a party has uploaded to a pact.
type Blob struct {
	Hash wire.Digest  `json:"hash"`
	Size int64        `json:"size"`
	By   wire.PartyID `json:"by"`
}

// Upload adds a blob whose bytes are already stored. Sig, over wire.PutDigest, must have been checked.
type Upload struct {
	Hash     wire.Digest    `json:"sha256"`
	Size     int64          `json:"size"`
	IssuedAt wire.Millis    `json:"issuedAt"`
	Signer   wire.PartyID   `json:"signer"`
	Sig      wire.Signature `json:"sig"`
}

// uploadEntry is an upload as the history holds it: with the rest of what was signed.
type uploadEntry struct {
	Action wire.Action `json:"action"`
	PactID wire.PactID `json:"pactId"`
	Upload
}

func (u Upload) apply(s *step) error {
	id := s.uploadID(u.Signer, u.Hash, u.IssuedAt)
	if s.tookEffect(id) {
		return nil
	}
	if err := s.needUploader(u.Signer, u.IssuedAt, s.now); err != nil {
		return err
	}
	blob := Blob{Hash: u.Hash, Size: u.Size, By: u.Signer}
	if slices.Contains(s.Blobs, blob) {
		return nil
	}
	if err := s.needBlobRoom(u.Signer); err != nil {
		return err
	}
	s.remember(id)
	s.record(wire.MustCanonical(uploadEntry{wire.ActionPut, s.ID, u}), nil)
	s.Blobs = append(s.Blobs, blob)
	return nil
}

// AdmitUpload refuses, before its body is read, an upload that Step would refuse whatever its hash.
func (p *Pact) AdmitUpload(signer wire.PartyID, issuedAt, now wire.Millis) error {
	err := cmp.Or(p.needUploader(signer, issuedAt, now), p.needBlobRoom(signer))
	if err != nil && slices.ContainsFunc(p.Blobs, func(b Blob) bool {
		return b.By == signer && p.tookEffect(p.uploadID(signer, b.Hash, issuedAt))
	}) {
		return nil // it may be the same bytes again
	}
	return err
}

func (p *Pact) uploadID(signer wire.PartyID, hash wire.Digest, issuedAt wire.Millis) callID {
	return idOf(signer, wire.PutDigest(p.ID.String(), hash, issuedAt))
}

func (p *Pact) needUploader(signer wire.PartyID, issuedAt, now wire.Millis) error {
	if err := wire.CheckFresh(issuedAt, now); err != nil {
		return err
	}
	if party := p.Party(signer); party == nil || !party.Confirmed {
		return forbidden(signer, "only a party that has funded this pact may upload to it")
	}
	if p.Judging() {
		return p.conflict("cannot upload: the dispute is being judged")
	}
	return p.needState("upload", Created, Active, Proposed, Disputed)
}

func (p *Pact) needBlobRoom(signer wire.PartyID) error {
	count := 0
	for _, blob := range p.Blobs {
		if blob.By == signer {
			count++
		}
	}
	if count >= MaxBlobsPerParty {
		return refusal.New(refusal.OverLimit, "this party has reached the limit of %d blobs in one pact", MaxBlobsPerParty)
	}
	return nil
}

// AdmitLink refuses a reader who may not download a blob.
func (p *Pact) AdmitLink(reader wire.PartyID, hash wire.Digest) error {
	isParty := p.position(reader) >= 0
	if !isParty && reader != p.Evaluator.Pubkey {
		return forbidden(reader, "only the pact's parties and its evaluator may download its blobs")
	}
	err := error(refusal.New(refusal.NotFound, "this pact has no blob with this hash"))
	for _, blob := range p.Blobs {
		if blob.Hash != hash {
			continue
		}
		// Otherwise a buyer could take the work, and then a refund at performBy.
		withheld := blob.By == p.Proposer && p.Proposal == nil && isParty && reader != blob.By
		if !withheld {
			return nil
		}
		err = forbidden(reader, "the proposer's uploads are its own until it proposes")
	}
	return err
}
