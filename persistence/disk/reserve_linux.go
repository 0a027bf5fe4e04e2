package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Reserve gives a sparse file the blocks for that many bytes after its data, up to its size.
// On a file system that cannot promise blocks, it does nothing.
func Reserve(path string, bytes int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	dataEnd, err := file.Seek(0, unix.SEEK_HOLE)
	if err != nil || dataEnd == info.Size() {
		return err
	}
	err = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, min(dataEnd+bytes, info.Size()))
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return os.NewSyscallError("fallocate", err)
}
