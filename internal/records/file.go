package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"

	"reask/internal/store"
)

// The first bytes of the kinds of file.
const (
	zipMagic      = "PK\x03\x04"
	emptyZipMagic = "PK\x05\x06"
	gzipMagic     = "\x1f\x8b"
	parquetMagic  = "PAR1"
	oldExcelMagic = "\xd0\xcf\x11\xe0" // also that of a workbook with a password
)

// content is the bytes of a file or of something packed in one. Each call starts from the first.
type content func() (io.Reader, error)

// Each visits the file's records in one pass. It adds the file and the place to any error.
func (r *Reader) Each(visit Visitor) error {
	path, _ := SplitMember(r.Path)
	file, err := r.openFile(path)
	if err != nil {
		return err
	}
	return r.eachInOpen(file, visit)
}

// EachIn is Each for a file that the caller has begun to read, and whose content it passes on.
func (r *Reader) EachIn(content io.Reader, visit Visitor) error {
	file, err := r.limits.spool(content)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Name, err)
	}
	return r.eachInOpen(file, visit)
}

// eachInOpen reads the outermost file, and closes it.
func (r *Reader) eachInOpen(file *os.File, visit Visitor) error {
	defer file.Close()
	_, member := SplitMember(r.Path)
	if err := r.eachInFile(file, member, visit); err != nil {
		return fmt.Errorf("%s: %w", r.Name, err)
	}
	return nil
}

func (r *Reader) eachInFile(file *os.File, member string, visit Visitor) error {
	whole, err := sectionOf(file)
	if err != nil {
		return err
	}
	visit = r.limits.limitRecords(visit, whole.Size())
	open := content(func() (io.Reader, error) { return io.NewSectionReader(whole, 0, whole.Size()), nil })
	switch {
	case open.startsWith(parquetMagic):
		return r.eachInParquet(whole, visit)
	case member != "" || open.startsWith(zipMagic) || open.startsWith(emptyZipMagic):
		return r.eachInZip(whole, member, visit)
	}
	return r.eachInContent(open, visit)
}

func (r *Reader) eachInContent(open content, visit Visitor) (err error) {
	if open.startsWith(gzipMagic) {
		open, err = r.gunzip(open)
		if err != nil {
			return err
		}
	}
	in, err := open()
	if err != nil {
		return cannotUnpack(err)
	}
	switch {
	case open.startsWith(oldExcelMagic):
		return errors.New("this is an .xls workbook, or one with a password; save it as .xlsx without one")
	case !open.startsWith(parquetMagic) && !open.startsWith(zipMagic):
		return r.eachInText(newCursor(in), visit)
	}

	// These two kinds are read from their ends.
	r.depth++
	if r.depth > 1 {
		return errors.New("it is packed several times over; unpack it")
	}
	file, err := r.limits.spool(in)
	if err != nil {
		return err
	}
	defer file.Close()
	return r.eachInFile(file, "", visit)
}

func (r *Reader) eachInText(text *cursor, visit Visitor) error {
	ahead, err := text.ahead()
	if err != nil {
		return err
	}
	start := bytes.TrimLeft(ahead, jsonSpace)
	switch {
	case len(start) == 0 && len(ahead) > maxRecordBytes:
		return errLargeRecord
	case len(start) == 0:
		return errors.New("the file is empty")
	case start[0] == '{' || start[0] == '[':
		return r.eachInJSON(text, visit)
	case bytes.HasPrefix(start, []byte(labelPrefix)):
		return eachInFastText(text, visit)
	}
	return r.eachInTable(text, visit)
}

func (open content) startsWith(magic string) bool {
	in, err := open()
	if err != nil {
		return false // reading it gives the error again
	}
	start, _ := bufio.NewReader(in).Peek(len(magic))
	return string(start) == magic
}

// gunzip first unpacks the whole stream and keeps nothing, since gzip does not state a size over 4 GB.
func (r *Reader) gunzip(packed content) (content, error) {
	open := func() (io.Reader, error) {
		in, err := packed()
		if err != nil {
			return nil, err
		}
		return gzip.NewReader(in)
	}
	if r.IsCorpus { // a corpus is not kept in memory, so its unpacked size does not matter
		return open, nil
	}
	in, err := open()
	if err == nil {
		err = r.limits.copy(io.Discard, in)
	}
	if err != nil && !errors.Is(err, r.limits.errLarge) {
		return nil, cannotUnpack(err)
	}
	return open, err
}

func cannotUnpack(err error) error {
	return fmt.Errorf("cannot unpack it: %w; if the file was cut short, fetch it again", err)
}

// IsPipe reports whether a path is a stream, which can be read only once or only by this process.
func IsPipe(path string) bool {
	if path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/") {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// openFile gives a file that can be read more than once. For a pipe or a remote file, that is a copy.
func (r *Reader) openFile(path string) (*os.File, error) {
	if err := r.limits.checkSize(path); err != nil {
		return nil, err
	}
	if !store.Remote(path) && !IsPipe(path) {
		return os.Open(path)
	}
	in, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	file, err := r.limits.spool(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// Spool copies a stream to a temporary file, unless the stream is larger than a data file may be.
// The file has no name, so it is gone once it is closed, even if the process is killed.
func Spool(in io.Reader) (*os.File, error) { return dataLimits.spool(in) }

func (l fileLimits) spool(in io.Reader) (*os.File, error) {
	file, err := os.CreateTemp("", "reask-")
	if err != nil {
		return nil, err
	}
	err = os.Remove(file.Name())
	if err == nil {
		err = l.copy(file, in)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func sectionOf(file *os.File) (*io.SectionReader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, errors.New("this is a folder; name a file in it")
	}
	return io.NewSectionReader(file, 0, info.Size()), nil
}
