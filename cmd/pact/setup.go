package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"pact/client"
	"pact/client/cli"
	"pact/engine/wire"
	"pact/httpd"
)

// dataFlag names the folder of a server.
type dataFlag struct {
	Data string `default:"./pact-data" placeholder:"DIR" help:"The server's data folder. Default: ${default}."`
}

func (f dataFlag) settingsPath() string { return filepath.Join(f.Data, "pact.env") }

func (f dataFlag) operatorHome() string { return filepath.Join(f.Data, "operator") }

func (f dataFlag) loadSettings() (httpd.Settings, error) {
	return httpd.LoadSettings(f.Data, os.Environ())
}

type setupCmd struct {
	Folder dataFlag `embed:""`
}

type setupReport struct {
	Created  bool         `json:"created"`
	Settings string       `json:"settings"`
	Operator string       `json:"operator,omitzero"`
	Party    wire.PartyID `json:"partyId,omitzero"`
}

// Run writes the operator's key before the settings that name it as treasury and admin.
// So an interrupted set-up never sends forfeits to a key that no one has, and the next run finishes it.
func (cmd *setupCmd) Run(s *cli.Session) error {
	report := setupReport{Settings: cmd.Folder.settingsPath(), Operator: filepath.Join(cmd.Folder.operatorHome(), client.IdentityFile)}
	operator, err := client.LoadIdentity(report.Operator)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(report.Settings); err == nil {
			s.Notef("%s is missing, and a new key would not be the treasury that %s names. "+
				"Restore the file, unless you keep that key elsewhere.", report.Operator, report.Settings)
			return s.Print(setupReport{Settings: report.Settings})
		}
		operator = client.Identity{Key: wire.NewKey(), Server: client.DefaultServer}
		err = operator.Save(report.Operator)
	}
	if err != nil {
		return err
	}
	report.Party = operator.Key.Party()
	if report.Created, err = httpd.WriteSettings(cmd.Folder.Data, report.Party); err != nil {
		return err
	}
	if report.Created {
		defer s.Notef("Back up both files: they hold this server's keys. Start it with: pact serve --data %q", cmd.Folder.Data)
	}
	return s.Print(report)
}
