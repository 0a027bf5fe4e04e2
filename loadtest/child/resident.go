package child

import (
	"fmt"

	"github.com/shirou/gopsutil/v4/process"
)

// Resident is the bytes of memory that the process holds now, mapped files included.
func (s *Server) Resident() (uint64, error) {
	memory, err := (&process.Process{Pid: int32(s.command.Process.Pid)}).MemoryInfo()
	if err != nil {
		return 0, fmt.Errorf("reading the server's memory: %w", err)
	}
	return memory.RSS, nil
}
