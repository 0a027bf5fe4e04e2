package child

import (
	"fmt"

	"github.com/shirou/gopsutil/v4/process"
)

// Resident is the bytes of memory that the process holds now, mapped files included.
func (s *Server) Resident() (uint64, error) { return Resident(s.command.Process.Pid) }

// Resident is Server.Resident for any process.
func Resident(pid int) (uint64, error) {
	memory, err := (&process.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0, fmt.Errorf("reading the server's memory: %w", err)
	}
	return memory.RSS, nil
}
