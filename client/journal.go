package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// attempt is a payment that may have left this machine.
type attempt struct {
	Rail    wire.Rail      `json:"rail"`
	Amount  money.Amount   `json:"amount"`
	PayTo   wire.Address   `json:"payTo"`
	Body    string         `json:"body"`
	Voucher engine.Voucher `json:"voucher"`
}

// journalLine opens an attempt, or closes the one before it.
type journalLine struct {
	Attempt *attempt `json:"attempt,omitzero"`
	Landed  bool     `json:"landed,omitzero"`
}

// journal is the file of one party's payments into one pact. One process holds it at a time.
type journal struct {
	lock *flock.Flock
	file *os.File
	size int64    // of the whole lines
	open *attempt // the last one, unless it is known to have landed
}

// openJournal waits for whoever holds the journal.
func openJournal(ctx context.Context, dir string, id wire.PactID, party wire.PartyID) (*journal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// A party's id holds a colon, and letters that some file systems do not tell apart.
	who := wire.Sum([]byte(party))
	path := filepath.Join(dir, fmt.Sprintf("%s-%x.jsonl", id, who[:8]))
	j := &journal{lock: flock.New(path, flock.SetPermissions(0o600))}
	_, err := j.lock.TryLockContext(ctx, 20*time.Millisecond)
	if err != nil {
		return nil, err
	}
	if j.file, err = os.OpenFile(path, os.O_RDWR, 0); err == nil {
		err = j.read()
	}
	if err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

func (j *journal) read() error {
	content, err := io.ReadAll(j.file)
	if err != nil {
		return err
	}
	// A line with no end was never synced, so its payment never left.
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	for text := range bytes.Lines(content) {
		var line journalLine
		if json.Unmarshal(text, &line) != nil || line.Landed == (line.Attempt != nil) {
			return fmt.Errorf("%s is damaged, and may note a payment that is under way; "+
				"wait five minutes, and remove it if the pact shows you as neither confirmed nor reserved", j.file.Name())
		}
		j.open = line.Attempt
	}
	j.size = int64(len(content))
	return nil
}

// add returns once the line is on disk.
func (j *journal) add(line journalLine) error {
	text, err := json.Marshal(line)
	if err != nil {
		return err
	}
	if err := j.file.Truncate(j.size); err != nil {
		return err
	}
	written, err := j.file.WriteAt(append(text, '\n'), j.size)
	dir := filepath.Dir(j.file.Name())
	if err := errors.Join(err, j.file.Sync(), syncFolder(dir), syncFolder(filepath.Dir(dir))); err != nil {
		return err
	}
	j.size, j.open = j.size+int64(written), line.Attempt
	return nil
}

// close has nothing to report, since every line is synced.
func (j *journal) close() {
	_ = j.file.Close()
	_ = j.lock.Close()
}
