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
	Folder dataFlag  `embed:""`
	Rail   wire.Rail `enum:"x402,mpp," default:"" placeholder:"RAIL" help:"Also make the escrow key of x402 or mpp, and list what is left to do."`
}

type setupReport struct {
	Created  bool         `json:"created"`
	Settings string       `json:"settings"`
	Operator string       `json:"operator,omitzero"`
	Party    wire.PartyID `json:"partyId,omitzero"`
	Rail     *railSetup   `json:"rail,omitzero"`
}

func (cmd *setupCmd) Run(s *cli.Session) error {
	report, err := cmd.setUpServer(s)
	if err == nil && cmd.Rail != "" {
		report.Rail, err = cmd.setUpRail()
	}
	if err != nil {
		return err
	}
	if report.Created {
		defer s.Notef("Back up both files: they hold this server's keys. Start it with: pact serve --data %q", cmd.Folder.Data)
	}
	return s.Print(report)
}

// setUpServer writes the operator's key before the settings that name it as treasury and admin.
// So an interrupted set-up never sends forfeits to a key that no one has, and the next run finishes it.
func (cmd *setupCmd) setUpServer(s *cli.Session) (setupReport, error) {
	report := setupReport{Settings: cmd.Folder.settingsPath(), Operator: filepath.Join(cmd.Folder.operatorHome(), client.IdentityFile)}
	operator, err := client.LoadIdentity(report.Operator)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(report.Settings); err == nil {
			s.Notef("%s is missing, and a new key would not be the treasury that %s names. "+
				"Restore the file, unless you keep that key elsewhere.", report.Operator, report.Settings)
			return setupReport{Settings: report.Settings}, nil
		}
		operator = client.Identity{Key: wire.NewKey(), Server: client.DefaultServer}
		err = operator.Save(report.Operator)
	}
	if err != nil {
		return report, err
	}
	report.Party = operator.Key.Party()
	report.Created, err = httpd.WriteSettings(cmd.Folder.Data, report.Party)
	return report, err
}
