package dossier

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/actors/evaluator/fetch"
	"pact/engine"
	"pact/engine/wire"
	"pact/sandbox"
)

// Sources are what a dossier holds beyond the pact's record.
type Sources struct {
	Open      sandbox.OpenBlob
	Fetch     *fetch.Fetcher
	Now       wire.Millis
	Checks    []engine.CheckResult
	Unpacking []string
}

// The most that each part takes of the room that the bare record leaves, as divisors.
// The proposer gets half of the rest, and the other parties that have a case share the other half.
const (
	termsShare     = 4
	inputShare     = 10
	checksShare    = 10
	termsURLsShare = 8
	unpackingShare = 8 // of the proposer's budget
)

// Build freezes the dossier of a disputed pact. Whatever the parties wrote, uploaded or
// cited is a fact in it. An error means that the blob store failed or that ctx has ended.
func Build(ctx context.Context, pact *engine.Pact, from Sources) (*Dossier, error) {
	d := outline(pact, from.Now)
	sections := d.divide(pact, from)

	// All pages are fetched at once, so that a slow one costs the others no time.
	fetching, stop := context.WithTimeout(ctx, fetch.TimeLimit)
	var fetches sync.WaitGroup
	defer fetches.Wait()
	defer stop()
	for _, s := range sections {
		for i := range s.pages {
			fetches.Go(func() { s.pages[i].visit(fetching, from.Fetch, s.budget*downloadFactor/len(s.pages), s.budget) })
		}
	}
	for _, s := range sections {
		if err := s.readBlobs(ctx, from.Open); err != nil {
			return nil, fmt.Errorf("read a blob for the dossier: %w", err)
		}
	}
	fetches.Wait()
	if err := ctx.Err(); err != nil {
		return nil, err // or our own shutdown would show live pages as gone
	}

	shownWhole := map[wire.Digest]bool{}
	for _, s := range sections {
		s.blobs = slices.DeleteFunc(s.blobs, func(b Blob) bool { return b.CitedBy != "" && shownWhole[b.Hash] })
		s.fit()
		for _, blob := range s.blobs {
			shownWhole[blob.Hash] = shownWhole[blob.Hash] || blob.whole()
		}
		d.Blobs, d.Pages = append(d.Blobs, s.blobs...), append(d.Pages, s.pages...)
	}
	return d, nil
}

// outline is the part of the dossier that is never cut.
func outline(pact *engine.Pact, now wire.Millis) *Dossier {
	d := &Dossier{
		PactID: pact.ID, Head: pact.Head, FrozenAt: now, Pot: pact.Pot(),
		Times:    Times{pact.CreatedAt, pact.ActiveAt, pact.ProposedAt, pact.DisputedAt, pact.ObjectBy},
		Proposal: Proposal{By: pact.Proposal.By, Distribution: pact.Proposal.Distribution},
	}
	roles := map[wire.PartyID]Role{pact.Proposal.By: Proposer}
	for _, cosigner := range pact.Proposal.Cosigners {
		roles[cosigner] = Cosigner
	}
	for _, objection := range pact.Objections {
		roles[objection.By] = Objector
		d.Objections = append(d.Objections, Objection{By: objection.By})
	}
	for _, party := range pact.Parties {
		role, answered := roles[party.Party]
		if !answered {
			role = Silent
		}
		d.Parties = append(d.Parties, Party{Party: party.Party, Deposit: party.PaidPot, Bond: party.PaidBond, Role: role})
	}
	return d
}

// divide adds what was agreed, and gives the terms' URLs and each party a section. A budget
// depends on how many parties have a case, but never on how much the others wrote.
func (d *Dossier) divide(pact *engine.Pact, from Sources) (sections []*section) {
	uploads := indexUploads(pact.Blobs)
	var proposer *Party
	var others []*Party
	for i := range d.Parties {
		switch party := &d.Parties[i]; {
		case party.Role == Proposer:
			proposer = party
		case party.Role == Objector || len(uploads.by[party.Party]) > 0:
			others = append(others, party)
		}
	}
	const ownMarks = 4 * markBytes // of the terms, their URLs, the input and the proposer
	room := MaxBytes - sizeOf(d) - ownMarks - len(others)*2*markBytes

	d.addTerms(pact.Terms, room/termsShare)
	d.Input = startOf(pact.Input, room/inputShare)
	left := room - sizeOf(d.Terms) - costOf(d.Input)
	if len(from.Checks) > 0 {
		d.Checks = fitChecks(from.Checks, room/checksShare)
		left -= room / checksShare
	}
	if terms, _ := engine.ReadTerms(pact.Terms); len(terms.URLs) > 0 { // they were checked at creation
		agreed := newSection("", room/termsURLsShare, &d.CutTermsURLs)
		for _, address := range terms.URLs {
			agreed.addPage(address)
		}
		sections = append(sections, agreed)
		left -= agreed.budget
	}

	d.Unpacking = fitProblems(from.Unpacking, left/2/unpackingShare)
	proposal := newSection(proposer.Party, left/2-sizeOf(d.Unpacking), &proposer.CutItems)
	d.Proposal.Evidence = proposal.addCase(pact.Proposal.Evidence, uploads)
	sections = append(sections, proposal)

	for _, party := range others {
		s := newSection(party.Party, left/2/len(others), &party.CutItems)
		if i := slices.IndexFunc(pact.Objections, func(o engine.Objection) bool { return o.By == party.Party }); i >= 0 {
			d.Objections[i].Reason = textOf(pact.Objections[i].Reason)
			s.reason = &d.Objections[i].Reason
			d.Objections[i].Evidence = s.addCase(pact.Objections[i].Evidence, uploads)
		} else {
			s.addCase(nil, uploads)
		}
		sections = append(sections, s)
	}
	return sections
}

// addTerms cuts long terms by parts, so that bulky files cannot push the spec out.
func (d *Dossier) addTerms(raw jsontext.Value, budget int) {
	if d.Terms = raw; sizeOf(raw) <= budget {
		return
	}
	var given struct {
		Spec  string         `json:"spec"`
		Files jsontext.Value `json:"files"`
		Rest  jsontext.Value `json:",embed"`
	}
	_ = json.Unmarshal(raw, &given) // they were checked at creation
	parts := struct {
		Spec  Text `json:"spec"`
		Files Text `json:"files,omitzero"`
		Rest  Text `json:"rest,omitzero"`
	}{textOf(given.Spec), textOf(string(given.Files)), textOf(string(given.Rest))}
	together(parts.Spec.claim(), parts.Files.claim(), parts.Rest.claim()).fit(sizeOf(parts), budget)
	d.Terms, d.TermsCut = encode(parts), true
}

// fitChecks keeps every check and its exit code, and gives each an equal part of the budget.
func fitChecks(results []engine.CheckResult, budget int) []engine.CheckResult {
	each := budget / len(results)
	fitted := make([]engine.CheckResult, len(results))
	for i, result := range results {
		check := engine.CheckResult{
			Name: startOf(result.Name, each/8), Cmd: startOf(result.Cmd, each/4), Image: startOf(result.Image, each/4), ExitCode: result.ExitCode,
		}
		check.Output = endOf(result.Output, each-sizeOf(check))
		fitted[i] = check
	}
	return fitted
}

func fitProblems(problems []string, budget int) (fitted []string) {
	for i, problem := range problems {
		problem = startOf(problem, 2*labelBytes)
		if budget -= sizeOf(problem); budget < markBytes {
			return append(fitted, fmt.Sprintf("[%d more cut]", len(problems)-i))
		}
		fitted = append(fitted, problem)
	}
	return fitted
}
